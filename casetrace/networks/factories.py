"""The user's own architecture: what a factory returns, and how one is found."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from torch import Tensor, nn
from torch.utils.data import Dataset

from casetrace.errors import Refused
from casetrace.recipes import Recipe

TrainingFunction = Callable[[Any, Dataset[tuple[Tensor, ...]], Recipe], Iterator[float | None]]


@dataclass(frozen=True)
class Model:
    """What a factory returns. One with nothing else to say may return the bare module."""

    module: nn.Module
    """New and untrained each time the factory is called."""
    classes: Sequence[object] | None = None
    """The labels in the order of the module's outputs. With a single output, the one that it scores comes second."""
    preprocess: Callable[[Any], Any] | None = None
    """From a DataFrame of raw rows, one PIL image or an array of rows, to the module's argument or a tuple of them."""
    train: TrainingFunction | None = None
    """A generator that trains the module on items of (*inputs, label, weight), and yields after each epoch."""
    outputs: Literal["logits", "probabilities"] | None = None
    """Needed only for a single output between 0 and 1 that does not come straight from a sigmoid."""


def make_model(factory: str) -> Model:
    """Import "package.module:name" and call it. Only the operator may choose the path, since this runs its code."""
    try:
        make = pkgutil.resolve_name(factory)
    except Exception as error:
        raise Refused(
            f"The factory {factory} cannot be imported: {describe(error)}. "
            "Install its package, or put its folder on PYTHONPATH, wherever jobs run."
        ) from error
    made = call_theirs(f"The factory {factory}", make)
    model = Model(made) if isinstance(made, nn.Module) else made
    if not (isinstance(model, Model) and isinstance(model.module, nn.Module)):
        raise Refused(f"The factory {factory} must return an nn.Module, or a casetrace.Model that holds one.")
    model.module.float()
    return model


def call_theirs(what: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Call the user's code, and report its failure as theirs to fix."""
    try:
        return function(*arguments)
    except (Refused, MemoryError):
        raise
    except Exception as error:
        raise Refused(f"{what} failed: {describe(error)}.") from error


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".rstrip(". \n")
