"""Turn chosen rows into edits."""

import numpy as np

from casetrace.arrays import Integers
from casetrace.causes.flags import flag_margins, margins
from casetrace.networks.inputs import Labelled, TrainingSet
from casetrace.networks.network import Network
from casetrace.recipes import Edits
from casetrace.remedies.results import Action


class Editor:
    def __init__(
        self, parent: Network, training: TrainingSet, flags: Labelled, action: Action, any_label: bool
    ) -> None:
        """Unless `any_label`, only instances with a label that a flag was wrongly given are relabelled."""
        self.parent, self.training, self.action = parent, training, action
        self.expected, self.rivals = flags.labels, flag_margins(parent, flags)[1]
        self.any_label = any_label or action == "remove"
        self.witness: Network | None = None
        """A network that was trained without the likely cause, and so has an opinion of its own on their labels."""

    def editable(self, ranked: Integers, after: Integers | None = None) -> Integers:
        """Keep the ranked rows that may be edited on top of `after`. Each class's last instance is spared."""
        labels = self.training.labels
        taken = ranked[:0] if after is None else after
        ranked = ranked[~np.isin(ranked, taken)]
        if not self.any_label:
            ranked = ranked[np.isin(labels[ranked], self.rivals)]
        untouched = labels[np.setdiff1d(self.training.rows, np.concatenate([taken, ranked]))]
        classes, from_end = np.unique(labels[ranked[::-1]], return_index=True)
        return np.delete(ranked, len(ranked) - 1 - from_end[~np.isin(classes, untouched)])

    def edits(self, rows: Integers) -> Edits:
        if self.action == "remove":
            return Edits(removed=tuple(rows.tolist()))
        old, inputs = self.training.labels[rows], self.training.inputs.take(rows)
        new = margins(self.parent.logits(inputs), old)[1]
        for rival in np.unique(self.rivals):
            if len(wanted := np.unique(self.expected[self.rivals == rival])) == 1:
                new[old == rival] = wanted[0]
        if self.witness and ((opinions := self.witness.decide(inputs)) != old).any():
            new = opinions
        changed = zip(rows[new != old].tolist(), new[new != old], strict=True)
        return Edits(relabelled={row: self.training.classes[label] for row, label in changed})
