"""Everything that a retraining needs, as plain data: the architecture, the recipe, the decision rule and the edits."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from casetrace.arrays import Floats, Integers
from casetrace.errors import Refused

BUILT_IN = ("mlp", "cnn")
MAX_IMAGE_SIZE = 2048


@dataclass(frozen=True)
class Architecture:
    """mlp, cnn, a timm model or a registered factory, by name. Sizes left as None take the model's defaults."""

    model: str = "mlp"
    hidden: tuple[int, ...] | None = None
    channels: tuple[int, ...] | None = None
    dropout: float | None = None
    pretrained: bool = False
    """A timm model starts from its published weights, and takes its published evaluation transform."""
    frozen: bool = False
    """Only a timm model's classifier learns."""
    image_size: int | None = None
    """Images are resized to this square for a timm model."""
    classes: tuple[str, ...] | None = None
    """The labels in the order of an imported model's outputs, where no factory gives it."""

    @property
    def built_in(self) -> bool:
        return self.model in BUILT_IN

    def __post_init__(self) -> None:
        if self.built_in and (self.pretrained or self.frozen or self.image_size):
            raise Refused(f"pretrained, frozen and image_size are for timm models, not for {self.model}.")
        if not self.built_in and (self.hidden or self.channels):
            raise Refused(f'hidden and channels are for mlp and cnn, not for "{self.model}".')
        if self.image_size is not None and not 1 <= self.image_size <= MAX_IMAGE_SIZE:
            raise Refused(f"image_size must be between 1 and {MAX_IMAGE_SIZE}, not {self.image_size}.")
        if any(size < 1 for size in (*(self.hidden or ()), *(self.channels or ()))):
            raise Refused("A layer needs at least 1 unit or channel.")
        if self.dropout is not None and not 0 <= self.dropout < 1:
            raise Refused(f"Dropout must be at least 0 and below 1, not {self.dropout}.")


@dataclass(frozen=True)
class Recipe:
    """How to train. The trainer settles `class_weights` and `threads`, so that a child run repeats them exactly."""

    epochs: int = 10
    batch_size: int = 64
    lr: float = 0.001
    seed: int = 0
    optimiser: Literal["adam", "sgd"] = "adam"
    weight_decay: float = 0.0
    class_weights: Literal["balanced"] | dict[str, float] | None = None
    patience: int | None = None
    """Stop after this many epochs without a better validation loss, and deploy the best one."""
    threads: int | None = None
    """Sums are split by thread, so the same weights need the same number."""

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "patience", "threads"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise Refused(f"{name} must be at least 1, not {value}.")
        if not 0 < self.lr < math.inf:
            raise Refused(f"The learning rate must be above 0, not {self.lr}.")
        if not 0 <= self.weight_decay < math.inf:
            raise Refused(f"Weight decay must be at least 0, not {self.weight_decay}.")
        if not 0 <= self.seed < 2**32:
            raise Refused(f"The seed must be between 0 and {2**32 - 1}, not {self.seed}.")
        if isinstance(self.class_weights, dict) and not all(0 < w < math.inf for w in self.class_weights.values()):
            raise Refused("Every class weight must be above 0.")


@dataclass(frozen=True)
class DecisionRule:
    """The largest logit or, with a threshold, the second of two classes once its probability reaches it."""

    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise Refused(f"The threshold must be between 0 and 1, not {self.threshold}.")

    def scores(self, logits: Floats) -> Floats:
        """Shift logits (..., classes) so that the decision is always the largest."""
        if self.threshold is None:
            return logits
        if logits.shape[-1] != 2:
            raise Refused(f"A threshold needs two classes, and there are {logits.shape[-1]}.")
        return logits - np.array([0, math.log(self.threshold / (1 - self.threshold))], dtype=logits.dtype)

    def decide(self, logits: Floats) -> Integers:
        """Turn logits (..., classes) into class numbers (...)."""
        scores = self.scores(logits)
        if self.threshold is None:
            return np.asarray(scores.argmax(-1))
        return (scores[..., 1] >= scores[..., 0]).astype(np.int64)


@dataclass(frozen=True)
class Edits:
    """Changes to a training set: rows to leave out, and rows to give another label."""

    removed: tuple[int, ...] = ()
    relabelled: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.removed) + len(self.relabelled)
