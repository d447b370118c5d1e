"""A network's head: the operations between a feature layer and the logits, recorded so that they can be run alone.

Operations are recorded, not modules, so it makes no difference whether an activation is functional, in place or reused.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LOOKUPS = {"embedding", "embedding_bag", "one_hot"}
_CASTS = {"float", "to", "type", "type_as"}
_AUGMENTED = {f"__i{name}__" for name in ("add", "sub", "mul", "div", "truediv", "pow")} | {"__setitem__"}


@dataclass(frozen=True)
class Slot:
    """Stands for a tensor that depends on the features."""

    number: int


Values = dict[Slot, Tensor]


def substitute(tree: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to the tensors and slots in an operation's arguments."""
    if isinstance(tree, Tensor | Slot):
        return change(tree)
    if type(tree) in (tuple, list):
        return type(tree)([substitute(part, change) for part in tree])
    return {key: substitute(part, change) for key, part in tree.items()} if isinstance(tree, dict) else tree


def tensors_in(result: object) -> list[Tensor]:
    parts = result if isinstance(result, tuple | list) else [result]
    return [part for part in parts if isinstance(part, Tensor)]


@dataclass(frozen=True)
class Step:
    name: str
    function: Callable[..., Any]
    arguments: tuple[Sequence[Any], Mapping[str, Any]]
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]
    in_place: bool

    def __call__(self, values: Values) -> list[Tensor]:
        args, kwargs = substitute(self.arguments, lambda part: values[part] if isinstance(part, Slot) else part)
        result = self.function(*args, **kwargs)
        return [args[0]] if self.in_place else tensors_in(result)

    def apart(self, values: Values) -> list[Tensor]:
        """Run without changing any of the values."""
        return self({slot: values[slot].clone() for slot in self.inputs} if self.in_place else values)


@dataclass(frozen=True)
class Head:
    """Takes features as (rows, features), for the number of rows that it was recorded with."""

    steps: tuple[Step, ...]
    sources: dict[Slot, torch.Size]
    result: Slot

    def start(self, features: Tensor) -> Values:
        parts = torch.split(features, [shape[1:].numel() for shape in self.sources.values()], dim=1)
        return {
            slot: part.reshape(shape).clone(memory_format=torch.contiguous_format)
            for (slot, shape), part in zip(self.sources.items(), parts, strict=True)
        }

    def __call__(self, features: Tensor) -> Tensor:
        values = self.start(features)
        for step in self.steps:
            values.update(zip(step.outputs, step(values), strict=True))
        return values[self.result]


class Tape(TorchFunctionMode):
    """Records what happens to the tensors given to `watch`, and with `lookups`, to the numbers made from codes."""

    def __init__(self, rows: int, lookups: bool) -> None:
        self.rows, self.lookups = rows, lookups
        self.features: list[Tensor] = []
        self._sources: dict[Slot, torch.Size] = {}
        self._steps: list[Step] = []
        self._slots: dict[int, Slot] = {}
        self._alive: list[Tensor] = []
        """An id is only unique while its tensor lives."""

    def watch(self, tensor: Tensor) -> Tensor:
        """Make a tensor part of the features, and return the copy that the network must carry on with."""
        self.features.append(tensor.reshape(self.rows, -1).float())
        copy = tensor.clone()
        self._sources[self._slot(copy)] = copy.shape
        return copy

    def head(self, logits: Tensor) -> Head | None:
        """Keep the steps that lead to the logits. Return None if the features do not."""
        if (result := self._slots.get(id(logits))) is None:
            return None
        needed, steps = {result}, []
        for step in reversed(self._steps):
            # A change in place may reach the logits through a view.
            if step.in_place or needed.intersection(step.outputs):
                needed.update(step.inputs)
                steps.append(step)
        return Head(tuple(reversed(steps)), self._sources, result)

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if self.lookups and (name in _LOOKUPS or (name in _CASTS and self._is_code(args[0]))):
            found = func(*args, **kwargs)
            numbers = isinstance(found, Tensor) and (name in _LOOKUPS or found.is_floating_point())
            return self.watch(found) if numbers and found.shape[:1] == (self.rows,) else found
        if not self._slots:
            return func(*args, **kwargs)
        inputs: list[Slot] = []
        arguments = substitute((args, kwargs), lambda tensor: self._note(tensor, inputs))
        if not inputs:
            return func(*args, **kwargs)
        if func is functional.layer_norm:
            with self:
                return _layer_norm(*args, **kwargs)
        in_place = name in _AUGMENTED or (name[-1:] == "_" and name[-2:] != "__") or bool(kwargs.get("inplace"))
        if in_place and id(args[0]) not in self._slots:
            self._steps.append(Step("clone", args[0].clone().clone, ((), {}), (), (self._slot(args[0]),), False))
            return self.__torch_function__(func, types, args, kwargs)
        result = func(*args, **kwargs)
        if outputs := tuple(map(self._slot, [args[0]] if in_place else tensors_in(result))):
            name = name.strip("_").removeprefix("i" if name in _AUGMENTED else "")
            self._steps.append(Step(name, func, arguments, tuple(inputs), outputs, in_place))
        return result

    def _is_code(self, tensor: Tensor) -> bool:
        return not tensor.is_floating_point() and tensor.dtype != torch.bool and id(tensor) not in self._slots

    def _note(self, tensor: Tensor, inputs: list[Slot]) -> Tensor | Slot:
        if (slot := self._slots.get(id(tensor))) is None:
            return tensor.detach()
        inputs.append(slot)
        return slot

    def _slot(self, tensor: Tensor) -> Slot:
        self._alive.append(tensor)
        return self._slots.setdefault(id(tensor), Slot(len(self._slots)))


def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Spell layer norm out in operations that each have an exact rule."""
    axes = tuple(range(-len(shape), 0))
    centred = x - x.mean(axes, keepdim=True)
    normal = centred * (centred.square().mean(axes, keepdim=True) + eps).rsqrt()
    scaled = normal if weight is None else normal * weight
    return scaled if bias is None else scaled + bias
