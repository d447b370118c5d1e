"""How a run's network is made, fed and trained, whether it is built in, from timm or from the user's factory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import torch
from torch import nn

from casetrace.data.encoding import Encoding
from casetrace.data.instances import Instances
from casetrace.data.schema import Schema
from casetrace.errors import Refused
from casetrace.networks import architectures
from casetrace.networks.class_order import Adapted, check_width, output_positions
from casetrace.networks.factories import Model, call_theirs, make_model
from casetrace.networks.frozen import last_linear, train_classifier
from casetrace.networks.inputs import Batch, Inputs, Labelled, TrainingSet
from casetrace.networks.origins import input_columns
from casetrace.networks.outputs import call_for_logits
from casetrace.networks.own_training import train_their_way
from casetrace.networks.preprocessing import are_pictures, as_given, preprocessed
from casetrace.networks.randomness import random_state_kept
from casetrace.networks.timm_models import build_timm, timm_transform
from casetrace.networks.training import Epoch, Trained, train
from casetrace.progress import Progress, silent
from casetrace.recipes import Architecture, DecisionRule, Recipe

_TRUTHS = (("false", "true"), ("false",), ("true",))


@dataclass(frozen=True)
class Blueprint:
    architecture: Architecture
    schema: Schema
    encoding: Encoding
    factory: str | None = None
    """The "package.module:name" that the operator registered under the architecture's name."""

    def __post_init__(self) -> None:
        options = replace(self.architecture, classes=None)
        if self.factory and options != Architecture(options.model):
            raise Refused(f'"{options.model}" is built by its factory, so it takes no other model options.')

    def build(self, *, download: bool = False) -> nn.Module:
        """Make a network whose logits are in the schema's order. Pretrained weights come only with `download`."""
        model, positions = self._make(download), self.positions
        if positions == sorted(positions) and model.outputs != "probabilities":
            return model.module
        return Adapted(model.module, positions, probabilities=model.outputs == "probabilities")

    @cached_property
    def positions(self) -> list[int]:
        """Each class's place among the model's own outputs."""
        order = self.architecture.classes if self.model is None or self.model.classes is None else self.model.classes
        return output_positions(order, self.schema.classes)

    def rule_for(self, threshold: float | None) -> DecisionRule:
        """An owner's threshold is on the model's own second output, and a rule's is on the dataset's second class."""
        return DecisionRule(round(1 - threshold, 15) if threshold and self.positions == [1, 0] else threshold)

    def _make(self, download: bool) -> Model:
        if self.factory:
            return make_model(self.factory)
        if self.architecture.built_in:
            return Model(architectures.build(self.architecture, self.encoding.shape, len(self.schema.classes)))
        return Model(build_timm(self.architecture, self.schema, download=download))

    def inputs(self, instances: Instances) -> Inputs:
        """A factory without preprocessing gets arrays as they are, images in [0, 1], and tables encoded as built in."""
        if self.model and self.model.preprocess:
            truths = [part.column for part in self.encoding.one_hot if part.categories in _TRUTHS]
            return preprocessed(instances, self.model.preprocess, truths)
        if self.model and self.schema.kind != "table" and not are_pictures(self.schema):
            return Inputs.of(as_given(instances))
        if self.model or self.architecture.built_in:
            return Inputs.of(self.encoding.encode(instances))
        return preprocessed(instances, timm_transform(self.architecture, self.schema))

    def columns(self, instances: Instances) -> tuple[str, ...] | None:
        """For a table, name the column behind each input feature, counting through all the input tensors."""
        if self.schema.kind == "table" and self.model and self.model.preprocess:
            return input_columns(instances, self.inputs)
        return self.encoding.columns

    def train(
        self,
        training: TrainingSet,
        validation: Labelled,
        recipe: Recipe,
        rule: DecisionRule | None = None,
        *,
        resume: Sequence[Epoch] = (),
        on_epoch: Callable[[Epoch], None] = lambda epoch: None,
        progress: Progress = silent,
    ) -> Trained:
        """Train with the factory's own function, if it has one, or else with the built-in trainer."""
        build = partial(self.build, download=True)
        if not self.architecture.built_in:
            with random_state_kept():
                self.try_out(self.build().eval(), training.inputs.batch(training.rows[:2], torch.device("cpu")))
        if self.model and self.model.train:
            return train_their_way(
                self.model.train, build, training, validation, recipe, rule, len(resume), on_epoch, progress
            )
        if self.architecture.frozen:
            with random_state_kept():
                torch.manual_seed(recipe.seed)
                module = build()
            if name := last_linear(module, training.inputs.batch(training.rows[:1], torch.device("cpu"))):
                return train_classifier(module, name, training, validation, recipe, rule, resume, on_epoch, progress)
        return train(build, training, validation, recipe, rule, resume=resume, on_epoch=on_epoch, progress=progress)

    def try_out(self, module: nn.Module, batch: Batch) -> None:
        """Refuse a model that cannot take these inputs, or that scores other classes."""
        shapes = ", ".join(str(tuple(part.shape[1:])) for part in batch)
        hint = "" if self.factory or self.architecture.built_in else ", which --image-size changes,"
        what = f"Running {self.architecture.model} on inputs of shape {shapes}{hint}"
        with torch.no_grad():
            check_width(call_theirs(what, call_for_logits, module, batch), len(self.schema.classes))

    @cached_property
    def model(self) -> Model | None:
        """What the factory says of its model, if there is a factory."""
        with random_state_kept():
            return make_model(self.factory) if self.factory else None
