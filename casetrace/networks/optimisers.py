"""AdamW and SGD with momentum, on torch's own kernels.

torch.optim's classes spend as long on bookkeeping as a small network spends on a batch, and import the compiler.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from casetrace.networks.network import Weights
from casetrace.recipes import Recipe


class Optimiser:
    def __init__(self, parameters: Iterable[Tensor], recipe: Recipe) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.recipe = recipe
        # The fused kernel walks a moment and its parameter in step, so both need one layout.
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters if recipe.optimiser == "adam"]
        self.steps = [torch.zeros((), device=square.device) for square in self.squares]

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them. A parameter that the batch did not reach is left alone."""
        gradients = {i: parameter.grad for i, parameter in enumerate(self.parameters) if parameter.grad is not None}
        parameters, means, squares, steps = (
            [tensors[i] for i in gradients if tensors]
            for tensors in (self.parameters, self.means, self.squares, self.steps)
        )
        lr, decay = self.recipe.lr, self.recipe.weight_decay
        if self.recipe.optimiser == "adam":
            adamw(
                parameters, list(gradients.values()), means, squares, [], steps,
                fused=True, amsgrad=False, beta1=0.9, beta2=0.999, lr=lr, weight_decay=decay, eps=1e-8, maximize=False,
            )  # fmt: skip
        else:
            sgd(
                parameters, list(gradients.values()), list(means),
                weight_decay=decay, momentum=0.9, lr=lr, dampening=0, nesterov=False, maximize=False,
            )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None

    def state(self) -> dict[str, Tensor]:
        kinds = {"mean": self.means, "square": self.squares, "step": self.steps}
        return {f"{i}.{kind}": tensor for kind, tensors in kinds.items() for i, tensor in enumerate(tensors)}

    def restore(self, state: Weights) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])
