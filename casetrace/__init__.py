"""Explain a neural network's decisions by the training instances that they came from.

Names are imported when first used, so that importing the package does not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from casetrace.client import Client
    from casetrace.deployed import Deployed
    from casetrace.errors import Refused
    from casetrace.explanations import WEIGHTINGS, Explanation
    from casetrace.measures import Evaluation
    from casetrace.networks.factories import Model
    from casetrace.notebook.audit import Audit
    from casetrace.recipes import Architecture, Recipe
    from casetrace.recording.recorder import Recorder

__all__ = [
    "WEIGHTINGS",
    "Architecture",
    "Audit",
    "Client",
    "Deployed",
    "Evaluation",
    "Explanation",
    "Model",
    "Recipe",
    "Recorder",
    "Refused",
]

_HOMES = {
    "WEIGHTINGS": "explanations",
    "Architecture": "recipes",
    "Audit": "notebook.audit",
    "Client": "client",
    "Deployed": "deployed",
    "Evaluation": "measures",
    "Explanation": "explanations",
    "Model": "networks.factories",
    "Recipe": "recipes",
    "Recorder": "recording.recorder",
    "Refused": "errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
