"""Which files of a folder are a run's checkpoints, and in what order."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from casetrace.errors import Refused

SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".pth.tar", ".bin")
MAX_CHECKPOINTS = 1000

_TIMES = 10**7
_EPOCH = re.compile(r"(?<![a-z])(?:epoch|ep)[-_= ]?(\d+)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(?<!\d)(?<!\d\.)\d+(?!\.?\d)")
_NOT_WEIGHTS = re.compile(r"optim|scheduler|scaler|rng_state|training_args", re.IGNORECASE)


@dataclass(frozen=True)
class Sequenced:
    """A run's checkpoints by name, from the first to the deployed one."""

    names: tuple[str, ...]
    epochs: tuple[int, ...]
    left_out: tuple[str, ...]
    """Later than the deployed checkpoint, or without an epoch number."""


def find_checkpoints(path: Path) -> dict[str, Path]:
    """Map each checkpoint's name to its file. Some trainers give each epoch a folder, so look one level down too."""
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise Refused(f"There is no folder {path}.")
    found = {
        name: file
        for file in sorted([*path.glob("*"), *path.glob("*/*")])
        if file.is_file() and (name := file.relative_to(path).as_posix()).lower().endswith(SUFFIXES)
        if not (re.search(r"(^|/)(\.|__MACOSX)", name) or _NOT_WEIGHTS.match(file.name))
    }
    if not found:
        raise Refused(f"{path} holds no checkpoints. Their names end in {', '.join(SUFFIXES)}.")
    return found


def is_pickle(name: str) -> bool:
    return name.lower().endswith(SUFFIXES[1:])


def sequence(names: Sequence[str], deployed: str | None, same: Callable[[str, str], bool]) -> Sequenced:
    """Order checkpoints by epoch, up to the `deployed` epoch number or name, which is by default the last.

    `same` compares two checkpoints' weights, which is how a copy such as best.pt finds its epoch.
    """
    epochs = _one_per_epoch(_epoch_numbers(names), same)
    ordered = sorted(epochs, key=epochs.__getitem__)
    last = _deployed(names, epochs, deployed, same)
    if last not in epochs and ordered:
        twin = next((name for name in reversed(ordered) if same(name, last)), None)
        if twin is None:
            raise Refused(f"{last} is none of the numbered checkpoints. Put its epoch in its name, as in epoch_12.")
        last = twin
    kept = ordered[: ordered.index(last) + 1] if ordered else [last]
    if len(kept) > MAX_CHECKPOINTS:
        raise Refused(f"A run can have {MAX_CHECKPOINTS} checkpoints, not {len(kept)}. Keep one for each epoch.")
    # Numbers that are times rather than epochs still give the order.
    numbers = [epochs[name] for name in kept] if epochs.get(last, _TIMES) < _TIMES else range(1, len(kept) + 1)
    return Sequenced(tuple(kept), tuple(numbers), tuple(name for name in names if name not in kept))


def _epoch_numbers(names: Sequence[str]) -> dict[str, int]:
    """Take the number after "epoch" or else the one number that tells the names apart. Other names are left out."""
    epochs = {name: int(found[-1]) for name in names if (found := _EPOCH.findall(name))}
    return epochs if len(epochs) > 1 else max(epochs, _differing_number(names), key=len)


def _one_per_epoch(epochs: dict[str, int], same: Callable[[str, str], bool]) -> dict[str, int]:
    seen: dict[int, str] = {}
    for name, epoch in epochs.items():
        if (other := seen.setdefault(epoch, name)) != name and not same(other, name):
            raise Refused(f"{other} and {name} are both epoch {epoch}. Keep one training's checkpoints in the folder.")
    return {name: epoch for epoch, name in seen.items()}


def _differing_number(names: Sequence[str]) -> dict[str, int]:
    numbers = {name: [int(number) for number in _WHOLE_NUMBER.findall(name)] for name in names}
    most = max(map(len, numbers.values()), default=0)
    numbers = {name: found for name, found in numbers.items() if found and len(found) == most}
    places = [place for place in range(most) if len({found[place] for found in numbers.values()}) > 1]
    if len({tuple(sorted(numbers, key=lambda name: numbers[name][place])) for place in places}) > 1:
        raise Refused(f"It is not clear which number in {next(iter(numbers))} is the epoch. Name it as in epoch_12.")
    return {name: found[places[0]] for name, found in numbers.items()} if places else {}


def _deployed(
    names: Sequence[str], epochs: dict[str, int], deployed: str | None, same: Callable[[str, str], bool]
) -> str:
    if deployed is not None:
        by_number = {str(epoch): name for name, epoch in epochs.items()}
        if found := deployed if deployed in names else by_number.get(deployed.lstrip("0") or "0"):
            return found
        raise Refused(f'No checkpoint is called or numbered "{deployed}". There are {listed(names)}.')
    last = max(epochs, key=epochs.__getitem__) if epochs else names[0]
    if rivals := [name for name in names if name not in epochs and name != last and not same(name, last)]:
        raise Refused(f"Either {last} or {listed(rivals)} could be the deployed checkpoint. Name it with --deployed.")
    return last


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
