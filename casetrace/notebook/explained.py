"""One explanation, with what it takes to look at it."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

import numpy as np
import torch
from PIL import Image

from casetrace.arrays import Array, Integers
from casetrace.data.pictures import png
from casetrace.errors import Refused
from casetrace.explainer import Explainer
from casetrace.explanations import Case, Closeup, Detail, ExplainerSet, ExplainOptions, Explanation
from casetrace.longitudinal.index import Form
from casetrace.networks.inputs import Inputs
from casetrace.notebook.layout import Strip, Tile, sheet, table

_SHOWN = 10
_COMPARED = 3
_TITLES: dict[Form, str] = {
    "longitudinal": "Positive explainer set",
    "strict": "Strict positive set",
    "negative": "Negative explainer set",
}


@dataclass(frozen=True, repr=False)
class Explained:
    explanation: Explanation
    detail: Detail
    query: Inputs
    options: ExplainOptions
    explainer: Explainer

    def members(self, form: Form = "longitudinal", label: str | None = None) -> Integers:
        """Return every row of a set, or those with one label, nearest first by twin distance."""
        classes = self.explainer.training.classes
        if self.explanation.longitudinal is None:
            raise Refused(self.explanation.note)
        if label is not None and label not in classes:
            raise Refused(f'There is no label "{label}". The labels are {", ".join(classes)}.')
        trajectory = [classes.index(each) for each in self.explanation.trajectory]
        number = None if label is None else classes.index(label)
        rows = self.explainer.trajectories().members(trajectory, form, self.options.epsilon, number)
        options = ExplainOptions(weighting=self.detail.twin.weighting, layer=self.options.layer)
        return self.explainer.twin(options).index.rank(rows, self.detail.vector, self.detail.weights)[0]

    def picture(self, part: Literal["all", "sets", "twin"] = "all") -> Image.Image:
        """Draw an image beside its explainer sets, beside its twin's cases with their activation maps, or both."""
        query, detail = _image(self.query), self.detail
        if query is None:
            raise Refused("Only images can be drawn. Display the explanation itself, or read its `detail`.")
        strips = [Strip(self._headline(), [Tile(query, "query")])]
        if part != "twin":
            for form, found in self._sets().items():
                tiles = [self._tile(row) for row in self.members(form)[: min(self.options.top, _SHOWN)].tolist()]
                strips.append(Strip(f"{_TITLES[form]}: {_describe(found)}", tiles))
        if part != "sets":
            cases = [*detail.neighbours[: _SHOWN - 2], *filter(None, [detail.unlike])]
            tiles = [Tile(query, "query", detail.query.map)]
            tiles += [self._tile(case.row, case, case is detail.unlike) for case in cases if case.row is not None]
            strips.append(Strip(self._twin_title(), [Tile(tile.picture, tile.caption) for tile in tiles]))
            if detail.query.map:
                strips.append(Strip("The query's leading feature, on each", tiles))
        return sheet(strips)

    def __repr__(self) -> str:
        lines = [self._headline()]
        for form, found in self._sets().items():
            lines.append(f"{_TITLES[form]}: {_describe(found)}" + (f"; {_list(found.top)}" if found.top else ""))
        lines.append(f"Twin ({self.detail.twin.weighting}): {_list(self.detail.twin.neighbours)}")
        if unlike := self.detail.twin.unlike:
            lines.append(f"Unlike neighbour: {_list([unlike])}")
        return "\n".join([*lines, *self._notes()])

    def _repr_html_(self) -> str:
        if _image(self.query) is not None:
            source = b64encode(png(np.asarray(self.picture()))).decode()
            shown = f'<img alt="{escape(repr(self))}" src="data:image/png;base64,{source}">'
            return shown + "".join(f"<p>{escape(note)}</p>" for note in self._notes())
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines()) + self._comparison()

    def _comparison(self) -> str:
        """Set the query beside its nearest cases, column by column, the weightiest first."""
        detail, training = self.detail, self.explainer.training
        if not (contributions := detail.query.contributions):
            return ""
        cases = [*detail.neighbours[:_COMPARED], *filter(None, [detail.unlike])]
        inputs = [self.query, *(training.inputs.take(np.array([case.row])) for case in cases)]
        heads = [f"query, decided {detail.query.prediction}"]
        for case in cases:
            name, label = "unlike: row" if case is detail.unlike else "row", self._label(case.row or 0)
            heads.append(f"{name} {case.row}, labelled {label}, decided {case.prediction}")
        cells = [self._cells(case, values) for case, values in zip([detail.query, *cases], inputs, strict=True)]
        order = sorted(contributions, key=lambda name: -abs(contributions[name]))
        return table(["value (contribution)", *heads], [[name, *(each[name] for each in cells)] for name in order])

    def _cells(self, case: Closeup, inputs: Inputs) -> dict[str, str]:
        values = np.concatenate([part.reshape(-1) for part in _parts(inputs)])
        contributions = case.contributions or {}
        columns = np.array(self.explainer.columns or list(contributions))
        return {name: f"{_value(values[columns == name])} ({share:+.2f})" for name, share in contributions.items()}

    def _sets(self) -> dict[Form, ExplainerSet]:
        return {form: found for form in _TITLES if (found := getattr(self.explanation, form))}

    def _headline(self) -> str:
        return f"Decided {self.explanation.prediction}. By checkpoint: {', '.join(self.explanation.trajectory)}"

    def _twin_title(self) -> str:
        unlike = ", then the nearest unlike neighbour" if self.detail.unlike else ""
        return f"Twin ({self.detail.twin.weighting}): the nearest neighbours{unlike}"

    def _notes(self) -> list[str]:
        found = self.explanation
        broad = found.longitudinal and found.longitudinal.broad
        notes = [found.note, found.twin.note, self.detail.note]
        notes.append("The positive set is most of its class, so it says little. Go by the twin." if broad else None)
        return [*dict.fromkeys(filter(None, notes)), "Similar cases are precedents, not proven causes."]

    def _label(self, row: int) -> str:
        return str(self.explainer.training.classes[self.explainer.training.labels[row]])

    def _tile(self, row: int, case: Closeup | None = None, unlike: bool = False) -> Tile:
        picture = _image(self.explainer.training.inputs.take(np.array([row])))
        caption = f"{'unlike: ' if unlike else ''}{self._label(row)}\nrow {row}"
        return Tile(np.asarray(picture), caption, case.map if case else None)


def _parts(inputs: Inputs) -> list[Array]:
    return [part[0].numpy() for part in inputs.batch(np.arange(1), torch.device("cpu"))]


def _image(inputs: Inputs) -> Array | None:
    """Return the first input that looks like an image, with its channels last."""
    for part in _parts(inputs):
        if part.ndim == 3 and part.shape[0] in (1, 3):
            return part.transpose(1, 2, 0)
        if part.ndim == 2 or (part.ndim == 3 and part.shape[2] in (1, 3)):
            return part
    return None


def _value(features: Array) -> str:
    """Show a column's features: for one-hot codes, which one is set."""
    if len(features) > 1 and np.isin(features, (0, 1)).all() and features.sum() == 1:
        return f"category {features.argmax()}"
    return ", ".join(f"{value:.4g}" for value in features.tolist())


def _describe(found: ExplainerSet) -> str:
    commonest = ", ".join(f"{count:,} labelled {label}" for label, count in list(found.labels.items())[:2])
    return f"{found.size:,} at distance {found.distance:.2g} ({commonest}{', ...' if len(found.labels) > 2 else ''})"


def _list(cases: Sequence[Case]) -> str:
    return ", ".join(f"row {case.row} ({case.label})" for case in cases[:_SHOWN])
