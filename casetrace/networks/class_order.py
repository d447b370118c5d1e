"""A user's module whose outputs are not in the dataset's order of classes."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor, nn

from casetrace.data.cells import Vocabulary
from casetrace.errors import Refused
from casetrace.networks.outputs import call_for_logits


def output_positions(theirs: Sequence[object] | None, classes: Sequence[str]) -> list[int]:
    """For each of the dataset's classes, find its place among the model's."""
    names = list(classes) if theirs is None else [str(label) for label in theirs]
    found = list(map(Vocabulary(classes).find, names))
    if len(found) != len(classes) or set(found) != set(range(len(classes))):
        raise Refused(f"The model's classes are {', '.join(names)}, and the dataset's are {', '.join(classes)}.")
    return sorted(range(len(found)), key=lambda place: found[place] or 0)


class Adapted(nn.Module):
    """Gives a module's logits in another order. Its weights keep the names that they have in the module itself."""

    def __init__(self, model: nn.Module, positions: list[int], *, probabilities: bool) -> None:
        super().__init__()
        self.model, self.positions, self.probabilities = model, positions, probabilities

    def forward(self, *batch: Tensor) -> Tensor:
        logits = call_for_logits(self.model, batch, probabilities=self.probabilities)
        check_width(logits, len(self.positions))
        return logits[:, self.positions]

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self.model.state_dict(*args, **kwargs)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        return self.model.load_state_dict(state_dict, strict, assign)


def check_width(logits: Tensor, classes: int) -> None:
    if logits.shape[1] != classes:
        raise Refused(f"The model scores {logits.shape[1]} classes, and the dataset has {classes}.")
