"""What an import asks for and what it reports, the same on the command line, over the API and from a Recorder."""

from dataclasses import dataclass, field
from uuid import UUID

from casetrace.data.schema import ReadOptions
from casetrace.errors import Refused
from casetrace.imports.folders import MAX_CHECKPOINTS
from casetrace.recipes import Architecture, DecisionRule, Recipe


@dataclass(frozen=True)
class NewParts:
    """A file that is to come in parts."""

    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class PartPlace:
    offset: int = 0
    """The part's first byte within the file."""


@dataclass(frozen=True)
class ModelSummary:
    model: str


@dataclass(frozen=True)
class Parts:
    upload: UUID
    size: int
    received: int
    """The next part starts at this byte."""


@dataclass(frozen=True)
class RunImport:
    """Files are named by the ids of their uploads."""

    name: str
    """The new run's. With `remedy`, the remedy's."""
    checkpoints: tuple[UUID, ...] = ()
    """Safetensors files, whose names give their order."""
    architecture: Architecture | None = None
    dataset: str | None = None
    """The dataset that it was trained on. Without one, `training` becomes a dataset of the run's name."""
    version: int = 1
    training: UUID | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    """How to read `training`."""
    validation: UUID | None = None
    predictions: UUID | None = None
    """Inputs with the owner's own predictions, which the imported model must repeat."""
    deployed: str | None = None
    """An epoch's number or a checkpoint's name. By default the last."""
    threshold: float | None = None
    recipe: Recipe | None = None
    weights_key: str | None = None
    remedy: UUID | None = None
    """The remedy whose exported plan it was trained on. It then takes its model and data from the parent."""

    @property
    def uploads(self) -> tuple[UUID, ...]:
        return (*self.checkpoints, *filter(None, (self.training, self.validation, self.predictions)))

    def check(self) -> None:
        DecisionRule(self.threshold)
        if not 1 <= len(self.checkpoints) <= MAX_CHECKPOINTS:
            raise Refused(f"An import takes 1 to {MAX_CHECKPOINTS} checkpoints, not {len(self.checkpoints)}.")
        if self.remedy:
            if self.architecture or self.dataset or self.validation or self.recipe:
                raise Refused("A remedy's run takes its model, dataset, validation set and recipe from its parent.")
        elif self.architecture is None:
            raise Refused("Name the architecture with --model: a registered factory or a timm model.")
        elif self.dataset is None and self.training is None:
            raise Refused("Name the dataset that the model was trained on, with --dataset.")


@dataclass(frozen=True)
class Imported:
    """The result of an import's job."""

    run: str
    deployed: str
    checked: int
    """How many of the owner's own predictions the model was found to repeat."""
    notes: tuple[str, ...]
    judging: UUID | None = None
    """The job that judges a remedy."""
