"""A twin: the training set as one weighting sees it, and queries in the same terms."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import torch

from casetrace.arrays import Floats, Integers
from casetrace.errors import Refused
from casetrace.explanations import Weighting
from casetrace.networks.devices import SteadyArithmetic, exact_arithmetic
from casetrace.networks.inputs import Batch, Inputs, TrainingSet
from casetrace.networks.network import Network
from casetrace.progress import Progress, silent
from casetrace.twins import weights
from casetrace.twins.contributions import STAND_INS, DoesNotAddUp, contribute
from casetrace.twins.index import About, TwinIndex
from casetrace.twins.layers import FeatureLayer
from casetrace.twins.search import Points

MAX_INDEX_VALUES = 1 << 30
_VALUES_FOR_GLOBAL_WEIGHTS = 10_000_000
_LARGEST_FEATURE = 1e12


class Twin:
    def __init__(self, network: Network, index: TwinIndex) -> None:
        self.index = index
        self.layer = FeatureLayer(network, index.about.layer)

    def points(self, queries: Inputs, predictions: Integers, first: int = 0) -> Points:
        """Raise DoesNotAddUp if a query's contributions do not, although every training instance's did.

        `first` is the number by which an error names the first query.
        """
        with torch.no_grad(), SteadyArithmetic():
            return self._points(queries, predictions, first)

    def _points(self, queries: Inputs, predictions: Integers, first: int) -> Points:
        weighting, network = self.index.about.weighting, self.layer.network
        vectors, fits = [], []
        for place, batch in network.steady_batches(queries):
            seen, count = self.layer.run(batch), place.stop - place.start
            if not (seen.features.abs() < _LARGEST_FEATURE).all():
                row = first + place.start + int(seen.features.abs().amax(1).argmax())
                raise Refused(f"Input {row} is too far from the training set to compare. Are its values huge?")
            padded = np.pad(predictions[place], (0, len(batch[0]) - count), "edge")
            decided = torch.as_tensor(padded, dtype=torch.int64, device=network.device)
            if weighting in STAND_INS:
                vectors.append(contribute(weighting, seen, self.layer.reference(batch), decided).values[:count])
            else:
                vectors.append(seen.features[:count])
            if weighting == "local-linear":
                with exact_arithmetic():
                    fits.append(self._local.coefficients(seen, decided, count).abs())
        found = torch.cat(vectors).cpu().numpy()
        return Points(found, _relative(torch.cat(fits).cpu().numpy())) if fits else Points(found * self.index.scale)

    @cached_property
    def _local(self) -> weights.LocalLinear:
        return weights.LocalLinear(torch.tensor(self.index.scale, device=self.layer.network.device))


def index_twin(
    network: Network, training: TrainingSet, weighting: Weighting, layer: str | None, progress: Progress = silent
) -> TwinIndex:
    """Index the training set. Where contributions do not add up, use a method that does, and say so."""
    inputs, rows = training.inputs.take(training.rows), training.rows
    example = inputs.batch(np.arange(1), network.device)
    features = FeatureLayer.choose(network, example, layer)
    width = features.reference(example).shape[1]
    if len(rows) * width > MAX_INDEX_VALUES:
        raise Refused(f'Layer "{features.name}" has {width:,} features, too many to index. Choose a later layer.')
    if weighting == "local-linear" and width > (most := weights.MAX_LOCAL_FEATURES):
        raise weights.DoesNotApply(f"local-linear fits up to {most:,} features, not {width:,}. Choose a later layer.")
    scale = weights.connection_weights(features.run(example)) if weighting == "connection-weights" else None
    reasons: list[str] = []
    while True:
        try:
            vectors, predictions, error = _vectors(features, inputs, weighting, progress)
            break
        except DoesNotAddUp as reason:
            weighting = STAND_INS[weighting]
            reasons.append(str(reason))
    about = About(weighting, features.name, error, stand_in_note(reasons, weighting))
    if weighting == "local-linear":
        return TwinIndex.build(vectors, rows, training.labels[rows], predictions, about, vectors.std(axis=0))
    if weighting in ("sensitivity", "perturbation"):
        batches = _sample(features, inputs, predictions, max(_VALUES_FOR_GLOBAL_WEIGHTS // width, 1), progress)
        ranges = torch.as_tensor(np.ptp(vectors, axis=0), device=network.device)
        with torch.no_grad(), exact_arithmetic():
            scale = (
                weights.sensitivity(batches) if weighting == "sensitivity" else weights.perturbation(batches, ranges)
            )
    roots = np.ones(width, np.float32) if scale is None else scale.abs().sqrt().cpu().numpy()
    vectors *= roots
    return TwinIndex.build(vectors, rows, training.labels[rows], predictions, about, roots)


def stand_in_note(reasons: Iterable[str], used: Weighting) -> str | None:
    stand_in = "the features themselves were" if used == "none" else f"{used} was"
    return f"{said} So {stand_in} used." if (said := " ".join(reasons)) else None


def decided_pass(layer: FeatureLayer, batch: Batch, first: int = 0) -> weights.Decided:
    seen = layer.run(batch)
    inputs = Inputs(len(batch[0]), lambda rows: [part[rows] for part in batch])
    predictions = layer.network.decide(inputs, seen.logits.cpu().numpy(), first)
    return seen, torch.as_tensor(predictions, device=layer.network.device)


def _vectors(
    layer: FeatureLayer, inputs: Inputs, weighting: Weighting, progress: Progress
) -> tuple[Floats, Integers, float | None]:
    """Return every instance's features or contributions, its prediction, and the contributions' worst error."""
    reference = layer.reference(inputs.batch(np.arange(1), layer.network.device))
    vectors, predictions = np.empty((len(inputs), reference.shape[1]), np.float32), np.empty(len(inputs), np.int64)
    errors = []
    for place, batch in layer.network.batches(inputs):
        seen, decided = decided_pass(layer, batch, place.start)
        found = contribute(weighting, seen, reference, decided) if weighting in STAND_INS else None
        errors += [float(found.errors.max())] if found else []
        vectors[place], predictions[place] = (found.values if found else seen.features).cpu(), decided.cpu()
        progress(f"Indexing the twin ({weighting})", place.stop, len(inputs))
    return vectors, predictions, max(errors, default=None)


def _sample(
    layer: FeatureLayer, inputs: Inputs, predictions: Integers, size: int, progress: Progress
) -> Iterator[weights.Decided]:
    """Yield all the instances or, if there are more than `size`, a seeded sample."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(inputs))[:size])
    for place, batch in layer.network.batches(inputs.take(chosen)):
        yield layer.run(batch), torch.as_tensor(predictions[chosen[place]], device=layer.network.device)
        progress("Weighing the features", place.stop, len(chosen))


def _relative(fits: Floats) -> Floats:
    """Scale each query's weights to a mean of 1, which keeps its order of cases. A flat fit weighs all alike."""
    means = fits.mean(axis=1, keepdims=True, dtype=np.float64)
    return np.asarray(np.divide(fits, means, out=np.ones(fits.shape), where=means > 0), np.float32)
