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
from casetrace.twins.contributions import STAND_INS, DoesNotAddUp, contribute, has_one_logit
from casetrace.twins.layers import INPUT, FeatureLayer, is_table
from casetrace.twins.maps import activation_maps
from casetrace.twins.twin import decided_pass, stand_in_note
from casetrace.twins.weights import Decided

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
    parts = list(zip(*(torch.split(tensor, _ROWS_AT_ONCE) for tensor in batch), strict=True))
    passes, reference = [decided_pass(layer, part) for part in parts], layer.reference(batch)
    labels = [classes[label] for _, predictions in passes for label in predictions.tolist()]
    bare = [Closeup(row, label) for row, label in zip(rows, labels, strict=True)]
    method = weighting if weighting in STAND_INS else "c-deeplift"
    reasons: list[str] = []
    while True:
        try:
            found = [contribute(method, seen, reference, predictions) for seen, predictions in passes]
            break
        except DoesNotAddUp as reason:
            reasons.append(str(reason))
            if (method := STAND_INS[method]) == "none":
                return Closeups(bare, None, " ".join([*reasons, "So none are shown."]))
    if is_table(batch):
        names, sums = _by_column(layer, batch, torch.cat([each.values for each in found]), columns)
        ends = torch.cat([torch.stack([each.logits, each.baselines], dim=1) for each in found]).tolist()
        closeups = [
            replace(each, contributions=dict(zip(names, shares, strict=True)), logit=logit, baseline=baseline)
            for each, shares, (logit, baseline) in zip(bare, sums.tolist(), ends, strict=True)
        ]
    elif grids := _maps(layer, parts, passes[0], found[0].values[0]):
        closeups = [replace(each, map=tuple(map(tuple, grid))) for each, grid in zip(bare, grids, strict=True)]
    else:
        return Closeups(bare, None, "There is no activation map: that needs 2-D convolutions before a dense head.")
    return Closeups(closeups, method, stand_in_note(reasons, method))


def _maps(layer: FeatureLayer, parts: list[Batch], first: Decided, contributions: Tensor) -> list[list[list[float]]]:
    """Map the feature that contributes most to the query's class, on every image. Empty if there is no such map."""
    seen, predictions = first
    # A sigmoid's one logit argues for the first class by being low.
    against = has_one_logit(seen.logits)[0] and predictions[0] == 0
    feature = int(contributions.argmin() if against else contributions.argmax())
    sign = 1 if seen.features[0, feature] >= layer.reference(parts[0])[0, feature] else -1
    grids = []
    for part in parts:
        if layer.name == INPUT or (maps := activation_maps(layer, part, feature, sign)) is None:
            return []
        grids += maps.double().round(decimals=3).tolist()
    return grids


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
    """Makes an embedding or a one-hot vector repeat its code, so that any code will do."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func in (functional.embedding, functional.one_hot):
            return args[0][..., None] + torch.zeros_like(func(torch.zeros_like(args[0]), *args[1:], **(kwargs or {})))
        return func(*args, **(kwargs or {}))
