from argparse import Namespace
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file, save_model
from torch import nn

from casetrace.errors import Refused
from casetrace.imports.keys import fit_weights
from casetrace.imports.tensors import read_safetensors, read_trusted


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 2))


def prefixed(prefix, seed=0):
    return {prefix + name: tensor for name, tensor in network(seed).state_dict().items()}


@pytest.fixture
def through_file(tmp_path):
    def fit(saved, **options):
        torch.save(saved, tmp_path / "1.pt")
        return fit_weights(read_trusted(tmp_path / "1.pt"), network(9), "1.pt", **options)

    return fit


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.", "model.", "module._orig_mod.", "net._orig_mod."])
@pytest.mark.parametrize("nest", [lambda w: w, lambda w: {"model_state_dict": w}, lambda w: {"a": {"b": w}}])
def test_weights_are_found_under_any_key_and_prefix(through_file, prefix, nest):
    torch.testing.assert_close(through_file(nest(prefixed(prefix))), prefixed(""), rtol=0, atol=0)


def test_what_a_trainer_saves_beside_the_weights_is_passed_over(through_file):
    optimiser = torch.optim.Adam((model := network()).parameters())
    model(torch.randn(4, 3)).sum().backward()
    optimiser.step()
    saved = {
        "state_dict": prefixed("model.") | {"criterion.weight": torch.ones(2)},
        "optimizer": optimiser.state_dict(),
        "loss": torch.tensor(0.3),
        "args": Namespace(data=Path("data"), lr=0.1),
        "best": np.float64(0.9),
        "history": defaultdict(list, accuracy=[np.arange(3)]),
    }
    torch.testing.assert_close(through_file(saved), prefixed(""))


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_precision_is_widened(tmp_path, half):
    save_file(network().to(half).state_dict(), tmp_path / "1.safetensors")
    fitted = fit_weights(read_trusted(tmp_path / "1.safetensors"), network(9), "1")
    torch.testing.assert_close(fitted, prefixed(""), atol=0.01, rtol=0)


def test_tied_weights_that_were_saved_once_are_restored(tmp_path):
    tied = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    tied[1].weight = tied[0].weight
    save_model(tied, str(tmp_path / "1.safetensors"))
    torch.testing.assert_close(fit_weights(read_trusted(tmp_path / "1.safetensors"), tied, "1"), tied.state_dict())


def test_keys_that_do_not_match_are_listed(through_file):
    saved = prefixed("module.") | {"module.3.weight": torch.ones(1), "module.2.bias": torch.ones(5)}
    del saved["module.0.bias"]
    with pytest.raises(Refused) as refusal:
        through_file({"model": saved})
    assert str(refusal.value) == (
        "1.pt does not fit the model. Missing: 0.bias. Not in the model: module.3.weight. "
        "Of another shape: 2.bias is (5,) for (2,)."
    )


def test_two_sets_of_weights_need_a_choice(through_file):
    saved = {"model": prefixed(""), "ema": prefixed("module.", seed=1)}
    with pytest.raises(Refused, match="--weights-key"):
        through_file(saved)
    torch.testing.assert_close(through_file(saved, under="ema"), prefixed("", seed=1))


def test_weights_that_are_not_numbers_are_named(through_file):
    with pytest.raises(Refused, match=r"not numbers in 2\.bias"):
        through_file(prefixed("") | {"2.bias": torch.tensor([0, torch.nan])})


def test_a_whole_pickled_model_is_refused(through_file):
    with pytest.raises(Refused, match="state_dict"):
        through_file(network())


def test_reading_a_checkpoint_runs_none_of_its_code(through_file, tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    assert through_file({"model": prefixed(""), "extra": Touches()}).keys() == prefixed("").keys()
    assert not (tmp_path / "touched").exists()


def test_a_pickle_or_a_cut_file_is_not_safetensors(tmp_path):
    torch.save(prefixed(""), path := tmp_path / "1.pt")
    with pytest.raises(Refused, match="not a whole safetensors"):
        read_safetensors(path, "1.safetensors")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(Refused, match="damaged"):
        read_trusted(path)
