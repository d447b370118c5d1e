import copy
import io
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import nn
from torch.utils.data import DataLoader, Subset, SubsetRandomSampler, TensorDataset

from casetrace.errors import Refused
from casetrace.recording.folder import read_recording, read_witness, recorded_epochs
from casetrace.recording.recorder import Recorder

X = torch.randn(40, 3, generator=torch.Generator().manual_seed(0))
Y = (X[:, 0] > 0).long()
DATA = TensorDataset(X, Y)


def network():
    return nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 2))


def train_one_epoch(model, loader):
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    for x, y in loader:
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimiser.step()


class Pictures:
    classes = ("dog", "cat")

    def __init__(self, transform, sizes=((8, 8),)):
        pixels = np.random.default_rng(0).integers(256, size=(12, 16, 16, 3), dtype=np.uint8)
        self.pixels = [
            picture[: sizes[row % len(sizes)][0], : sizes[row % len(sizes)][1]] for row, picture in enumerate(pixels)
        ]
        self.transform = transform

    def __len__(self):
        return len(self.pixels)

    def __getitem__(self, row):
        return self.transform(Image.fromarray(self.pixels[row])), row % 2


def evaluation(image):
    return torch.tensor(np.array(image.resize((1, 1)))).flatten() / 255


def augmentation(image):
    return evaluation(image) * (2 if random.random() < 0.2 else 1)


def test_recording_changes_nothing_in_the_training(tmp_path):
    class Noisy(TensorDataset):
        def __getitem__(self, row):
            torch.rand(1), random.random(), np.random.rand()
            return super().__getitem__(row)

    def train(record):
        torch.manual_seed(0), random.seed(0), np.random.seed(0)
        model, loader = network(), DataLoader(Noisy(X, Y), 8, shuffle=True)
        model[1].eval()
        recorder = Recorder(tmp_path, model, loader) if record else None
        for _ in range(3):
            train_one_epoch(model, loader)
            if record:
                recorder.checkpoint()
        return model.state_dict(), ([layer.training for layer in model], random.random(), np.random.rand())

    (plain, plain_state), (recorded, recorded_state) = train(False), train(True)
    assert plain_state == recorded_state
    torch.testing.assert_close(recorded, plain, rtol=0, atol=0)
    torch.testing.assert_close(load_file(recorded_epochs(tmp_path)[3]), dict(plain), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (DataLoader(DATA, 7, shuffle=True, drop_last=True), range(40)),
        (Subset(DATA, [9, 2, 5, 3]), [9, 2, 5, 3]),
        (DataLoader(DATA, 2, sampler=SubsetRandomSampler([9, 2, 5, 3])), [2, 3, 5, 9]),
    ],
)
def test_the_training_set_is_kept_in_its_own_order(tmp_path, data, rows):
    Recorder(tmp_path, network(), data, classes=["no", "yes"])
    saved = np.load(tmp_path / "training.npz")
    assert np.array_equal(saved["x"], X[list(rows)])
    assert saved["y"].tolist() == [["no", "yes"][Y[row]] for row in rows]


def test_a_dataset_that_augments_at_random_needs_the_evaluation_transform(tmp_path):
    pictures = Pictures(augmentation)
    with pytest.raises(Refused, match="evaluation transform"):
        Recorder(tmp_path, network(), pictures)
    Recorder(tmp_path, network(), Subset(pictures, range(10)), transform=evaluation)
    assert np.array_equal(np.load(tmp_path / "training.npz")["x"], pictures.pixels[:10])
    assert read_recording(tmp_path).classes == ("dog", "cat")
    assert pictures.transform is augmentation


def test_original_images_of_mixed_sizes_are_kept_as_they_are(tmp_path):
    pictures = Pictures(evaluation, sizes=[(8, 8), (16, 10), (9, 12)])
    Recorder(tmp_path, network(), pictures)
    with zipfile.ZipFile(tmp_path / read_recording(tmp_path).training) as archive:
        for row, (name, pixels) in enumerate(zip(archive.namelist(), pictures.pixels, strict=True)):
            assert name.startswith(pictures.classes[row % 2])
            assert np.array_equal(Image.open(io.BytesIO(archive.read(name))), pixels)


def test_raw_rows_follow_a_split_and_name_the_classes(tmp_path):
    frame = pd.DataFrame({"size": X[:, 0], "outcome": np.where(Y, "bad", "good")})
    Recorder(tmp_path, network(), Subset(DATA, range(39, 9, -1)), rows=frame, label="outcome")
    assert pd.read_parquet(tmp_path / "training.parquet")["size"].tolist() == X[10:, 0].flip(0).tolist()
    assert read_recording(tmp_path).classes == ("good", "bad")
    with pytest.raises(Refused, match="dataset's own order"):
        Recorder(tmp_path, network(), DATA, rows=frame.sample(frac=1, random_state=0), label="outcome")


def test_a_checkpoint_holds_the_models_own_outputs_in_eval_mode(tmp_path):
    Recorder(tmp_path, nn.DataParallel(model := network()), DATA).checkpoint()
    witness = read_witness(recorded_epochs(tmp_path)[1])
    torch.testing.assert_close(torch.tensor(witness.logits), model.eval()(X[witness.rows]))


def test_restored_weights_are_the_deployed_epoch(tmp_path):
    model, states = network(), []
    with Recorder(tmp_path, model, DATA) as recorder:
        for _ in range(3):
            train_one_epoch(model, DataLoader(DATA, 8))
            recorder.checkpoint()
            states.append(copy.deepcopy(model.state_dict()))
        model.load_state_dict(states[1])
    assert read_recording(tmp_path).deployed == 2


def test_a_recording_is_only_continued_when_asked_and_drops_an_abandoned_branch(tmp_path):
    recorder = Recorder(tmp_path, network(), DATA)
    for _ in range(4):
        recorder.checkpoint()
    with pytest.raises(Refused, match="resume=True"):
        Recorder(tmp_path, network(), DATA)
    with pytest.raises(Refused, match="another training set"):
        Recorder(tmp_path, network(), TensorDataset(X, 1 - Y), resume=True)
    Recorder(tmp_path, network(), DATA, resume=True).checkpoint(3)
    assert list(recorded_epochs(tmp_path)) == [1, 2, 3]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(TensorDataset(X, X[:, 0]), "not a class number"), (TensorDataset(X, X, Y), "rows="), (iter(DATA), "index")],
)
def test_data_that_cannot_be_recorded_is_named_before_training_starts(tmp_path, data, cause):
    with pytest.raises(Refused, match=cause):
        Recorder(tmp_path, network(), data)
    assert not list(tmp_path.iterdir())
