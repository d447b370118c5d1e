"""Turn chosen rows into edits."""

import numpy as np

from casetrace.arrays import Floats, Integers, Mask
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
        self._adviser = parent
        self._upheld: Integers = np.empty(0, np.int64)

    def support(self, retrained: Network, rows: Integers) -> tuple[Floats, Mask]:
        """Return how far each row's label's lead fell from the parent's, and whether over half of it is left."""
        instances = Labelled(self.training.inputs.take(rows), self.training.labels[rows])
        before, after = (flag_margins(network, instances)[0] for network in (self.parent, retrained))
        return before - after, after > np.maximum(before / 2, 0)

    def consult(self, witness: Network, rows: Integers) -> None:
        """Take advice from a network that was trained without these rows. Those whose labels it upholds keep them."""
        upheld = rows[self.support(witness, rows)[1]]
        self._adviser, self._upheld = witness, upheld if len(upheld) < len(rows) else rows[:0]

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
        rows = rows[~np.isin(rows, self._upheld)]
        old = self.training.labels[rows]
        new = margins(self._adviser.logits(self.training.inputs.take(rows)), old)[1]
        for rival in np.unique(self.rivals):
            if len(wanted := np.unique(self.expected[self.rivals == rival])) == 1:
                new[old == rival] = wanted[0]
        return Edits(relabelled={int(row): self.training.classes[label] for row, label in zip(rows, new, strict=True)})
