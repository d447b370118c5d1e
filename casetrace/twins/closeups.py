"""What the network made of a few instances: contributions by column for a table, an activation map for an image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from casetrace.explanations import Closeup, Weighting
from casetrace.networks.inputs import Batch
from casetrace.networks.network import Network
from casetrace.twins.contributions import STAND_INS, DoesNotAddUp, contribute
from casetrace.twins.layers import INPUT, FeatureLayer, is_table
from casetrace.twins.maps import activation_maps
from casetrace.twins.twin import decided_pass, stand_in_note

_ROWS_AT_ONCE = 16


@dataclass(frozen=True)
class Closeups:
    closeups: list[Closeup]
    method: Weighting | None
    note: str | None


def look_closely(
    network: Network,
    batch: Batch,
    rows: Sequence[int | None],
    weighting: Weighting,
    classes: Sequence[str],
    columns: Sequence[str] | None,
) -> Closeups:
    """The batch's first row is the query. A weighting without contributions is shown by C-DeepLIFT's."""
    layer = FeatureLayer.choose(network, batch)
    seen, predictions = decided_pass(layer, batch)
    labels = [classes[label] for label in predictions.tolist()]
    bare = [Closeup(row, label) for row, label in zip(rows, labels, strict=True)]
    method, found = weighting if weighting in STAND_INS else "c-deeplift", None
    reasons: list[str] = []
    while found is None:
        try:
            found = contribute(method, seen, layer.reference(batch), predictions)
        except DoesNotAddUp as reason:
            reasons.append(str(reason))
            if (method := STAND_INS[method]) == "none":
                return Closeups(bare, None, " ".join([*reasons, "So none are shown."]))
    note = stand_in_note(reasons, method)
    if is_table(batch):
        names, sums = _by_column(layer, batch, found.values, columns)
        parts = zip(rows, labels, sums.tolist(), found.logits.tolist(), found.baselines.tolist(), strict=True)
        closeups = [Closeup(row, label, dict(zip(names, c, strict=True)), z, z0) for row, label, c, z, z0 in parts]
        return Closeups(closeups, method, note)
    # A sigmoid's one logit argues for the first class by being low.
    against = seen.logits.shape[1] == 2 and seen.logits[0, 0] == 0 and predictions[0] == 0
    feature = int(found.values[0].argmin() if against else found.values[0].argmax())
    sign = 1 if seen.features[0, feature] >= layer.reference(batch)[0, feature] else -1
    grids: list[tuple[tuple[float, ...], ...]] = []
    for part in zip(*(torch.split(tensor, _ROWS_AT_ONCE) for tensor in batch), strict=True):
        maps = None if layer.name == INPUT else activation_maps(layer, part, feature, sign)
        if maps is None:
            return Closeups(bare, None, "There is no activation map: the features do not come from a convolution.")
        grids += [tuple(map(tuple, grid)) for grid in maps.double().round(decimals=3).tolist()]
    return Closeups([replace(each, map=grid) for each, grid in zip(bare, grids, strict=True)], method, note)


def _by_column(
    layer: FeatureLayer, batch: Batch, contributions: Tensor, columns: Sequence[str] | None
) -> tuple[list[str], Tensor]:
    """Sum contributions over the features that came from each column: its one-hot codes, or its embedding."""
    widths = [part[0].numel() for part in batch]
    columns = columns or [str(number) for number in range(1, sum(widths) + 1)]
    names = list(dict.fromkeys(columns))
    numbers = np.flatnonzero(np.repeat([part.is_floating_point() for part in batch], widths)).tolist()
    if contributions.shape[1] > len(numbers):
        numbers += _embedding_sources(layer, batch, widths)[len(numbers) :]
    places = {name: place for place, name in enumerate(names)}
    owners = torch.tensor([places[columns[number]] for number in numbers])
    return names, torch.zeros(len(contributions), len(names)).index_add(1, owners, contributions.cpu())


def _embedding_sources(layer: FeatureLayer, batch: Batch, widths: list[int]) -> list[int]:
    """Find which input each feature depends on, by changing one input at a time from code 0 to code 1."""
    probes = torch.split(torch.cat([torch.zeros(1, sum(widths)), torch.eye(sum(widths))]), widths, dim=1)
    parts = tuple(probe.reshape(-1, *part.shape[1:]).to(part) for probe, part in zip(probes, batch, strict=True))
    with _CodesForEmbeddings():
        features = layer.run(parts).features
    sources: list[int] = (features[1:] - features[:1]).abs().argmax(0).tolist()
    return sources


class _CodesForEmbeddings(TorchFunctionMode):
    """Makes an embedding repeat its code instead of looking it up, so that any code will do."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func is functional.embedding:
            return args[0][..., None] * torch.ones_like(args[1][0])
        return func(*args, **(kwargs or {}))
