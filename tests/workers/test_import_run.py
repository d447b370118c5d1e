"""Imports, through the command that users run."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import save_file
from torch.utils.data import TensorDataset

import casetrace
from auditor.cli import load
from casebase.models import Dataset, Run, Upload
from tests import own_models

RECIPE = casetrace.Recipe(epochs=3, batch_size=32, lr=0.03, seed=3)
FRAME, HELD = own_models.loans(), own_models.loans(80, seed=1)


@pytest.fixture
def run(project, tmp_path, monkeypatch):
    """Run a command in the test's folder, and return its JSON or, if it is `refused`, its message."""
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("book.csv", index=False)
    HELD.to_csv("held.csv", index=False)

    def invoke(line, refused=False):
        result = CliRunner().invoke(load(), [*line.split(), "--json"], catch_exceptions=False)
        assert result.exit_code == 2 * refused, result.output
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        return result.stderr if refused else lines if line.startswith("explain") else lines[0]

    invoke("model register loans tests.own_models:loan_model")
    return invoke


def epochs(frame=FRAME):
    torch.manual_seed(RECIPE.seed)
    model = own_models.LoanNetwork()
    return model, own_models.fit(model, own_models.as_dataset(frame), RECIPE)


def record(folder="recording", frame=FRAME, **options):
    model, training = epochs(frame)
    data, held = own_models.as_dataset(frame), own_models.as_dataset(HELD)
    with casetrace.Recorder(
        folder, model, data, rows=frame, label="outcome", validation=held, validation_rows=HELD, **options
    ) as recorder:
        for _ in training:
            recorder.checkpoint()
    return model


def predicted(model, frame=HELD, threshold=0.5):
    return np.where(model(*own_models.preprocess(frame)) >= threshold, "default", "repaid").tolist()


def saved_folder(tmp_path):
    model, training = epochs()
    (tmp_path / "weights").mkdir()
    for epoch, _ in enumerate(training, 9):
        state = {f"module.{name}": tensor.half() for name, tensor in model.state_dict().items()}
        torch.save({"epoch": epoch, "model": state}, f"weights/epoch_{epoch}.pt")
    return model


def test_a_recorded_model_with_a_pipeline_and_embeddings_is_explained_flagged_and_traced(run):
    model = record()
    imported = run("run import recording --model loans")
    assert (imported["run"], imported["checkpoints"]) == ("recording", 3)
    assert imported["checked"] >= 32
    assert imported["accuracy"] == np.mean(HELD.outcome == predicted(model))
    explained = run("explain recording held.csv")
    assert [one["prediction"] for one in explained] == predicted(model)
    wrong = next(one for one, truth in zip(explained, HELD.outcome, strict=True) if one["prediction"] != truth)
    expected = ({"default", "repaid"} - {wrong["prediction"]}).pop()
    flag = run(f"flag {wrong['decision']} --expected {expected} --reason Wrong")["flag"]
    causes = run(f"trace {flag} --top 5")["instances"]
    assert [cause["label"] for cause in causes] == [FRAME.outcome[cause["row"]] for cause in causes] != []
    assert not Upload.objects.exists()


def test_a_threshold_is_on_the_class_that_the_model_scores_second(run):
    model = record(threshold=0.2)
    run("run import recording --model loans")
    decided = [one["prediction"] for one in run("explain recording held.csv")]
    assert decided == predicted(model, threshold=0.2) != predicted(model)


def test_a_factory_that_preprocesses_otherwise_is_refused_and_leaves_nothing(run, monkeypatch):
    record()
    preprocess = own_models.preprocess
    monkeypatch.setattr(own_models, "preprocess", lambda frame: preprocess(frame.fillna(0)))
    assert "differ from those recorded" in run("run import recording --model loans", refused=True)
    assert [kind.objects.count() for kind in (Dataset, Run, Upload)] == [0, 0, 0]


def test_preprocessing_that_is_fitted_on_the_batch_is_refused(run, monkeypatch):
    record()
    preprocess = own_models.preprocess
    monkeypatch.setattr(own_models, "preprocess", lambda frame: preprocess(frame.assign(debt=frame.debt.mean())))
    assert "two results for one instance" in run("run import recording --model loans", refused=True)


def test_a_recording_joins_an_existing_dataset_only_if_it_is_the_same(run):
    record()
    record("other", own_models.loans(seed=2))
    run("dataset add book.csv --name loans")
    assert run("run import recording --model loans --dataset loans")["dataset"] == "loans"
    assert "row for row" in run("run import other --model loans --dataset loans", refused=True)


def test_a_folder_of_checkpoints_is_checked_against_the_owners_predictions(run, tmp_path):
    HELD.assign(prediction=predicted(saved_folder(tmp_path))).to_csv("predictions.csv", index=False)
    run("dataset add book.csv --name loans")
    command = "run import weights --model loans --dataset loans --predictions predictions.csv"
    assert "differs from yours" in run(f"{command} --deployed 9", refused=True)
    assert "differs from yours" in run(f"{command} --threshold 0.9", refused=True)
    imported = run(command)
    assert (imported["checked"], imported["accuracy"]) == (80, None)
    assert [checkpoint.epoch for checkpoint in Run.objects.get().checkpoints.all()] == [9, 10, 11]


def test_one_checkpoint_gives_a_twin_and_says_why_there_is_no_trajectory(run):
    save_file(record().state_dict(), "final.safetensors")
    run("dataset add book.csv --name loans")
    assert "twin alone" in " ".join(run("run import final.safetensors --model loans --dataset loans")["notes"])
    explained = run("explain final held.csv")[0]
    assert explained["twin"]["neighbours"]
    assert explained["longitudinal"] is None
    assert "checkpoint" in explained["note"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model loans", "--dataset"),
        ("--dataset loans", "--model"),
        ("--dataset loans --model lones", 'no model "lones"'),
        ("--dataset loans --model mlp", "Missing: 1.weight"),
        ("--dataset loans --model loans --lr 0.1", "needs --epochs"),
        ("--dataset loans --model loans --predictions held.csv", "prediction"),
    ],
)
def test_what_an_import_lacks_is_named(run, tmp_path, options, cause):
    saved_folder(tmp_path)
    run("dataset add book.csv --name loans")
    assert cause in run(f"run import weights {options}", refused=True)


def test_a_single_output_that_may_be_a_probability_must_be_declared(run):
    save_file(record().state_dict(), "final.safetensors")
    run("dataset add book.csv --name loans")
    run("model register averaged tests.own_models:averaged_loan_model")
    run("model register declared tests.own_models:declared_loan_model")
    assert 'outputs="probabilities"' in run(
        "run import final.safetensors --model averaged --dataset loans", refused=True
    )
    assert run("run import final.safetensors --model declared --dataset loans --validation held.csv")["accuracy"] > 0.8


def test_a_vision_transformer_on_tensors_is_imported_and_traced(run):
    torch.manual_seed(0)
    images, labels = own_models.stripes(size=32)
    images = torch.tensor(images).permute(0, 3, 1, 2) / 128 - 1
    model = own_models.transformer()
    optimiser = torch.optim.Adam(model.parameters())
    with casetrace.Recorder("vit", model, TensorDataset(images, torch.tensor(labels)), classes=["red", "blue"]) as kept:
        for _ in range(3):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(images), torch.tensor(labels)).backward()
            optimiser.step()
            kept.checkpoint()
    run("model register vit tests.own_models:transformer")
    assert run("run import vit --model vit")["checked"] == 32
    np.savez("queries.npz", x=images[:4])
    explained = run("explain vit queries.npz")
    assert [one["prediction"] for one in explained] == [("red", "blue")[n] for n in model(images[:4]).argmax(1)]
    assert [one["twin"]["neighbours"][0]["row"] for one in explained] == [0, 1, 2, 3]
    other = ({"red", "blue"} - {explained[0]["prediction"]}).pop()
    flag = run(f"flag {explained[0]['decision']} --expected {other} --reason Wrong")["flag"]
    assert run(f"trace {flag} --top 3")["instances"][0]["label"] == explained[0]["prediction"]


def flag_and_remove(run, model):
    """Flag a decision, and choose to remove the rows that have the label that it gave."""
    explained = run("explain recording held.csv")
    risk = model(*own_models.preprocess(HELD)).detach().numpy()
    flag = run(f"flag {explained[np.abs(risk - 0.6).argmin()]['decision']} --expected repaid --reason Wrong")["flag"]
    return run(f"remedy {flag} --name mended --budget 30")


def test_a_registered_training_function_remedies_an_imported_run(run):
    run("model register trainable tests.own_models:trainable_loan_model")
    model = record(recipe=RECIPE)
    run("run import recording --model trainable")
    remedy = flag_and_remove(run, model)
    assert remedy["verdict"] in ("fixed", "unstable", "harmful", "not-fixed")
    assert Run.objects.get(name="mended").parent.name == "recording"


def test_a_run_trained_on_an_exported_plan_is_judged_against_its_remedy(run):
    model = record()
    run("run import recording --model loans")
    assert flag_and_remove(run, model)["state"] == "planned"
    run("plan export mended --out plan.csv")
    plan = pd.read_csv("plan.csv")
    mended = record("again", FRAME.assign(outcome=plan.label)[plan.weight > 0])
    judged = run("run import again --remedy mended")
    assert judged["state"] == "judged"
    assert judged["evidence"]["verdict"]["missing"]
    assert [one["prediction"] for one in run("explain mended held.csv")] == predicted(mended)
    assert "only a held plan" in run("run import again --remedy mended", refused=True)


def test_an_export_decides_as_its_run_does(run):
    model = record(threshold=0.3)
    run("run import recording --model loans")
    run("run export recording --out deploy.zip")
    with pytest.raises(casetrace.Refused, match="factory="):
        casetrace.Deployed("deploy.zip")
    deployed = casetrace.Deployed("deploy.zip", factory="tests.own_models:loan_model")
    assert deployed.decide("held.csv") == predicted(model, threshold=0.3)


def test_an_export_of_a_built_in_model_decides_records(loans, run):
    run(f"run export {loans.run.name} --out deploy.zip")
    records = pd.read_csv(loans.queries).to_dict("records")
    assert casetrace.Deployed("deploy.zip").decide(records) == [one.explanation.prediction for one in loans.decisions]


def test_factories_in_files_of_the_same_name_stay_apart(run, tmp_path):
    from casetrace.networks.factories import make_model

    for width in (2, 3):
        (tmp_path / f"v{width}").mkdir()
        (tmp_path / f"v{width}/model.py").write_text(f"import torch\ndef make(): return torch.nn.Linear(1, {width})")
        path = run(f"model register v{width} v{width}/model.py:make")["factory"]
        assert path == f"{tmp_path}/v{width}/model.py:make"
        assert make_model(path).module.out_features == width
    assert "--moved" in run("model register v2 v3/model.py:make", refused=True)
    assert run("model register v2 v3/model.py:make --moved")["factory"] == path
    assert "cannot be imported" in run("model register v4 v4/model.py:make", refused=True)
