"""Training as part of a job: resumable after any epoch, and stored ready to explain."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version

import msgspec
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from casebase import files, jobs, runs
from casebase.flags import regression_set
from casebase.leases import Lease
from casebase.models import plain
from casetrace.api.analyses import Recheck
from casetrace.arrays import Arrays
from casetrace.errors import Refused
from casetrace.explainer import Explainer
from casetrace.explanations import ExplainOptions
from casetrace.networks.network import History, Weights
from casetrace.networks.training import Epoch, Metrics, Trained
from casetrace.progress import Progress
from casetrace.recipes import Edits, Recipe
from workers.loading import LoadedRun

_OPTIMISER = "optimiser/"


def recipe_of(loaded: LoadedRun) -> Recipe:
    if loaded.run.recipe is None:
        raise Refused(f'"{loaded.run.name}" was imported without a recipe, so it cannot be trained again.')
    return loaded.run.recipe


def retrain(loaded: LoadedRun, edits: Edits, seed: int, progress: Progress) -> Trained:
    """Train the run's recipe again. For steps that a job repeats from their start."""
    recipe = replace(recipe_of(loaded), seed=seed)
    training = loaded.training.edited(edits)
    return loaded.blueprint.train(training, loaded.validation, recipe, loaded.run.rule, progress=progress)


def train_resumably(lease: Lease, loaded: LoadedRun, edits: Edits | None = None, seed: int | None = None) -> Trained:
    """Carry on from the last epoch that any worker finished for this job."""
    recipe, folder = recipe_of(loaded), jobs.scratch_of(lease.job.id)
    # Epochs from before an erasure learnt from the erased instance, and are not carried on from.
    prefix = f"{folder}/{len(loaded.training.removed)}-"
    saved = [name for name in files.listing(folder) if name.startswith(prefix)]
    resume = [_read_epoch(name) for name in saved]

    def keep(epoch: Epoch) -> None:
        lease.renew()
        tensors = {**epoch.weights, **{_OPTIMISER + key: value for key, value in epoch.optimiser.items()}}
        metadata = {"metrics": msgspec.json.encode(epoch.metrics).decode()}
        saved.append(f"{prefix}{len(saved):06}")
        files.save(saved[-1], lambda path: save_file(tensors, path, metadata))

    return loaded.blueprint.train(
        loaded.training.edited(edits or Edits()),
        loaded.validation,
        recipe if seed is None else replace(recipe, seed=seed),
        loaded.run.rule,
        resume=resume,
        on_epoch=keep,
        progress=lease.progress,
    )


def _read_epoch(name: str) -> Epoch:
    path = files.local(name)
    tensors = load_file(path)
    optimiser = {key.removeprefix(_OPTIMISER): tensors.pop(key) for key in list(tensors) if key.startswith(_OPTIMISER)}
    with safe_open(path, "pt") as file:
        return Epoch(tensors, msgspec.json.decode(file.metadata()["metrics"], type=Metrics), optimiser)


def put_weights(loaded: LoadedRun, weights: Weights) -> str:
    return files.put(loaded.run.project_id, lambda path: save_file(dict(weights), path))


def draft_of(loaded: LoadedRun, trained: Trained, progress: Progress) -> runs.Draft:
    loaded.run.recipe_json = plain(trained.recipe)
    loaded.run.accuracy = trained.metrics[-1].accuracy
    metrics = {epoch: asdict(one) for epoch, one in enumerate(trained.metrics, 1)}
    return store(loaded, trained.history, metrics, progress)


def store(
    loaded: LoadedRun, history: History, metrics: Mapping[int, Mapping[str, float]], progress: Progress
) -> runs.Draft:
    """Index a new run and store its files. `metrics` has an entry for each checkpoint, by its epoch, in order."""
    shelf, project = _MemoryShelf(), loaded.run.project_id
    Explainer(history, loaded.training, shelf, loaded.columns).prepare(ExplainOptions(), progress)
    if len(loaded.held_out):
        loaded.run.held_out = files.put_arrays(project, {"rows": loaded.held_out})
    loaded.run.libraries = {name: version(name) for name in ("casetrace", "torch", "numpy")} | {
        "python": platform.python_version(),
        "device": torch.cuda.get_device_name() if history.device.type == "cuda" else platform.machine(),
    }
    checkpoints = [
        runs.Weighed(epoch, put_weights(loaded, weights), metrics[epoch])
        for epoch, weights in zip(metrics, history.weights, strict=True)
    ]
    indexes = {name: files.put_arrays(project, arrays) for name, arrays in shelf.arrays.items()}
    return runs.Draft(loaded.run, checkpoints, indexes, _rechecks(loaded, history))


def _rechecks(loaded: LoadedRun, history: History) -> Sequence[Recheck]:
    flags = regression_set(loaded.run)
    decided = history.deployed.decide(loaded.flagged(flags).inputs) if flags else ()
    return [Recheck(f.id, f.expected, loaded.classes[label]) for f, label in zip(flags, decided, strict=True)]


class _MemoryShelf:
    def __init__(self) -> None:
        self.arrays: dict[str, Arrays] = {}

    def get(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        if name not in self.arrays:
            self.arrays[name] = build()
        return self.arrays[name]
