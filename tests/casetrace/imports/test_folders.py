import random

import pytest

from casetrace.errors import Refused
from casetrace.imports.folders import find_checkpoints, sequence


def never(first, second):
    return False


@pytest.mark.parametrize(
    "pattern",
    [
        "epoch_{n}.pt",
        "Epoch{n:03}.safetensors",
        "epoch={n}-step={step}.ckpt",
        "val_loss={loss}-epoch={n}.ckpt",
        "resnet18_{n}.pth",
        "net_{n}_loss_{loss}.pt",
        "checkpoint-{step}/model.safetensors",
        "checkpoint-{n}.pth.tar",
        "lr1e-3_{n}.pt",
        "e5-small_{n}.pt",
        "{n}.pt",
    ],
)
def test_checkpoints_are_ordered_by_epoch_number(pattern):
    names = [pattern.format(n=n, step=n * 50, loss=f"{1 / (n + 2):.3f}") for n in range(12)]
    assert sequence(random.Random(0).sample(names, 12), None, never).names == tuple(names)


@pytest.mark.parametrize("deployed", ["9", "009", "epoch_9.pt"])
def test_the_run_ends_at_the_deployed_checkpoint(deployed):
    found = sequence(["epoch_10.pt", "epoch_8.pt", "epoch_9.pt"], deployed, never)
    assert (found.names, found.left_out) == (("epoch_8.pt", "epoch_9.pt"), ("epoch_10.pt",))


def test_a_copy_such_as_best_finds_its_epoch_but_is_never_guessed_to_be_deployed():
    names = ["best.pt", "epoch_1.pt", "epoch_2.pt", "epoch_3.pt", "last.pt"]

    def same(*pair):
        return set(pair) in ({"best.pt", "epoch_2.pt"}, {"last.pt", "epoch_3.pt"})

    assert sequence(names, "best.pt", same).names == ("epoch_1.pt", "epoch_2.pt")
    assert sequence(names[1:], None, same).names[-1] == "epoch_3.pt"
    with pytest.raises(Refused, match=r"best\.pt could be the deployed"):
        sequence(names, None, same)


def test_one_checkpoint_needs_no_number():
    assert sequence(["resnet18.pt"], None, never).names == ("resnet18.pt",)
    assert sequence(["best.pt", "last.pt"], "best.pt", never).names == ("best.pt",)


@pytest.mark.parametrize(
    ("names", "deployed", "cause"),
    [
        (["epoch=1.ckpt", "epoch=1-v1.ckpt"], None, "both epoch 1"),
        (["m_1_97.pt", "m_2_95.pt"], None, "which number"),
        (["epoch_1.pt", "epoch_2.pt"], "7", 'numbered "7"'),
        (["epoch_1.pt", "epoch_2.pt", "best.pt"], "best.pt", "none of the numbered"),
    ],
)
def test_an_unclear_folder_is_refused(names, deployed, cause):
    with pytest.raises(Refused, match=cause):
        sequence(names, deployed, never)


def test_litter_and_optimiser_states_are_not_checkpoints(tmp_path):
    for name in ("1/model.pt", "1/optimizer.pt", "._2.pt", "2.pt", "notes.txt", "__MACOSX/2.pt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(find_checkpoints(tmp_path)) == ["1/model.pt", "2.pt"]
