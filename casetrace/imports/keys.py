"""Fitting a checkpoint's tensors to a module, whatever they were nested under or wrapped in."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from casetrace.errors import Refused
from casetrace.imports.folders import listed
from casetrace.networks.network import Weights

_LOSS = re.compile(r"(\w+\.)*\w*(criterion|loss)\w*\.(weight|pos_weight)")


def fit_weights(saved: Weights, module: nn.Module, name: str, under: str | None = None) -> Weights:
    """Return exactly the module's weights, by its own names and in its own precision.

    `under` is the key or prefix to take them from, for a file that holds more than one set.
    """
    wanted = module.state_dict(keep_vars=True)
    saved = {_uncompiled(key): tensor for key, tensor in saved.items()}
    if under is not None:
        saved = {key: tensor for key, tensor in saved.items() if key.startswith((f"{under}/", f"{under}."))}
        if not saved:
            raise Refused(f'{name} has no weights under "{under}".')
    prefix = _prefix(saved, [_uncompiled(key) for key in wanted], name)
    sources = {key: source for key in wanted if (source := prefix + _uncompiled(key)) in saved}
    # Tied weights are saved once.
    tied = {id(wanted[key]): source for key, source in sources.items()}
    sources = {key: tied[id(tensor)] for key, tensor in wanted.items() if id(tensor) in tied} | sources
    _refuse_mismatch(saved, wanted, sources, prefix, name)
    fitted = {
        key: (saved[sources[key]] if key in sources else own).detach().to(own.dtype) for key, own in wanted.items()
    }
    # A buffer, such as an attention mask, may hold infinities on purpose.
    if broken := [key for key, tensor in fitted.items() if _broken(tensor, isinstance(wanted[key], nn.Parameter))]:
        raise Refused(f"{name} has values that are not numbers in {listed(broken)}. Did the training diverge?")
    return fitted


def _uncompiled(key: str) -> str:
    return key.replace("_orig_mod.", "")


def _broken(tensor: Tensor, learnt: bool) -> bool:
    return not tensor.isfinite().all() if learnt else bool(tensor.isnan().any())


def _prefix(saved: Weights, wanted: Iterable[str], name: str) -> str:
    """Find what stands before most of the module's names, such as "state_dict/module."."""
    names = set(wanted)
    found: defaultdict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in saved.items():
        for start in (0, *(separator.end() for separator in re.finditer(r"[./]", key))):
            if key[start:] in names:
                found[key[:start]][key[start:]] = tensor
    if all(2 * len(tensors) < len(names) for tensors in found.values()):
        return next(iter(Counter(_container(key) for key in saved).most_common(1)), ("",))[0]
    best, *others = sorted(found, key=lambda prefix: (-len(found[prefix]), len(prefix)))
    for other in others:
        complete = found[other].keys() == names
        if complete and not all(torch.equal(found[other][key], tensor) for key, tensor in found[best].items()):
            raise Refused(
                f'{name} holds different weights under "{best[:-1]}" and "{other[:-1]}". Choose with --weights-key.'
            )
    return best


def _container(key: str) -> str:
    return key[: key.rfind("/") + 1]


def _refuse_mismatch(saved: Weights, wanted: Weights, sources: dict[str, str], prefix: str, name: str) -> None:
    container, used = _container(prefix), set(sources.values())
    beside = [key.removeprefix(container) for key in saved if _container(key) == container and key not in used]
    faults = {
        "Missing": [key for key in wanted if key not in sources and not key.endswith("num_batches_tracked")],
        "Not in the model": [key for key in beside if not _LOSS.fullmatch(key)],
        "Of another shape": [
            f"{key} is {tuple(saved[source].shape)} for {tuple(wanted[key].shape)}"
            for key, source in sources.items()
            if saved[source].shape != wanted[key].shape
        ],
    }
    if found := [f"{fault}: {listed(keys)}." for fault, keys in faults.items() if keys]:
        raise Refused(f"{name} does not fit the model. {' '.join(found)}")
