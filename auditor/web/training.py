"""Asking for a run to be trained."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from auditor.web.forms import Numbers, Pairs, choices, filled
from auditor.web.pages import Visit, action, go, page, valid
from casebase import names, runs, uploads
from casebase.access import Right
from casebase.models import Dataset
from casetrace.recipes import BUILT_IN, Architecture, DecisionRule, Recipe


class TrainingForm(forms.Form):
    name = forms.CharField(label="Name of the run")
    model = forms.CharField(
        widget=forms.TextInput({"list": "models"}), help_text="mlp, cnn, a timm model or a registered one."
    )
    epochs = forms.IntegerField(initial=Recipe.epochs, help_text="Each leaves a checkpoint.")

    hidden = Numbers("Dense layers", "Units in each, such as 128, 64.")
    channels = Numbers("Convolutions", "Filters in each, for cnn.")
    dropout = forms.FloatField(required=False)
    image_size = forms.IntegerField(required=False, help_text="For a timm model.")
    pretrained = forms.BooleanField(label="Start from published weights", required=False, help_text="For a timm model.")
    frozen = forms.BooleanField(label="Train only the classifier", required=False, help_text="For a timm model.")

    batch_size = forms.IntegerField(initial=Recipe.batch_size)
    lr = forms.FloatField(label="Learning rate", initial=Recipe.lr)
    seed = forms.IntegerField(initial=Recipe.seed)
    optimiser = forms.ChoiceField(choices={"adam": "Adam", "sgd": "SGD"})
    weight_decay = forms.FloatField(required=False)
    patience = forms.IntegerField(required=False, help_text="Stop after this many epochs with no gain.")
    threshold = forms.FloatField(
        required=False, help_text="The probability that decides for the second of two classes."
    )
    version = forms.TypedChoiceField(label="Dataset version", coerce=int, help_text="1 is the dataset as imported.")
    weights = Pairs("Class weights", "One a line, such as yes = 5.")
    balanced = forms.BooleanField(label="Balance the classes", required=False, help_text="In place of class weights.")
    validation = forms.FileField(
        label="Validation file", required=False, help_text="Without one, the dataset's own or a tenth of it is used."
    )

    def __init__(self, dataset: Dataset, *data: Any) -> None:
        super().__init__(*data)
        self.initial["model"] = "cnn" if dataset.schema.kind == "image" else "mlp"
        numbers = dataset.versions.order_by("number").values_list("number", flat=True)
        self.fields["version"].choices = choices(map(str, numbers))  # type: ignore[attr-defined]

    def clean_weights(self) -> dict[str, float]:
        return {label: forms.FloatField().clean(text) for label, text in self.cleaned_data["weights"].items()}

    def groups(self) -> list[list[forms.BoundField]]:
        """The basics, the architecture and the recipe."""
        fields = list(self)
        return [fields[:3], fields[3:9], fields[9:]]


@page(Right.BUILD)
def new(request: Visit, dataset: str) -> HttpResponse:
    found = names.by_name(request.project.dataset_set.all(), dataset)
    models = [*BUILT_IN, *request.project.factory_set.values_list("name", flat=True)]
    return render(request, "runs/new.html", {"dataset": found, "form": TrainingForm(found), "models": models})


@action(Right.BUILD)
def start(request: Visit, dataset: str) -> HttpResponse:
    found = names.by_name(request.project.dataset_set.all(), dataset)
    form = valid(TrainingForm(found, request.POST, request.FILES)).cleaned_data
    form["class_weights"] = form["weights"] or ("balanced" if form["balanced"] else None)
    how = filled(Architecture, form), filled(Recipe, form), filled(DecisionRule, form)
    file = form["validation"]
    upload = file and uploads.receive(request.project, file.name, file, by=request.user)
    job = runs.start_training(found, form["name"], *how, by=request.user, version=form["version"], validation=upload)
    return go(request, "job", job.pk)


urlpatterns = [
    path("datasets/<dataset>/train/", new, name="train"),
    path("datasets/<dataset>/train/start/", start, name="train-start"),
]
