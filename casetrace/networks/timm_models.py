"""Any of timm's image models, by name."""

from collections.abc import Callable
from types import ModuleType

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from casetrace.data.schema import Schema
from casetrace.errors import Refused
from casetrace.networks.factories import call_theirs, describe
from casetrace.recipes import Architecture


def build_timm(architecture: Architecture, schema: Schema, *, download: bool) -> nn.Module:
    timm, name = _find(architecture, schema)
    options: dict[str, object] = {"num_classes": len(schema.classes), "drop_rate": architecture.dropout}
    if timm.get_pretrained_cfg(name).fixed_input_size:
        options["img_size"] = _size(architecture, schema)
    pretrained = download and architecture.pretrained
    what = f"Fetching the pretrained weights of {name}" if pretrained else f"Building {name}"
    module: nn.Module = call_theirs(what, lambda: timm.create_model(name, pretrained=pretrained, **options))
    if architecture.frozen:
        module.requires_grad_(False)
        classifier(module).requires_grad_(True)
        module.register_forward_pre_hook(_keep_statistics)
    return module


def classifier(module: nn.Module) -> nn.Module:
    """Return a timm model's last layer or, for a distilled model, both."""
    head = module.get_classifier()  # type: ignore[operator]
    return head if isinstance(head, nn.Module) else nn.ModuleList(head)


def timm_transform(architecture: Architecture, schema: Schema) -> Callable[[Image.Image], Tensor]:
    """Make RGB, resize and normalise: as published for a pretrained model, unless a size was chosen."""
    timm, name = _find(architecture, schema)
    config = timm.data.resolve_data_config(pretrained_cfg=timm.get_pretrained_cfg(name).to_dict())
    size = _size(architecture, schema)
    if size is None:
        published: Callable[[Image.Image], Tensor] = timm.data.create_transform(**config)
        return lambda image: published(image.convert("RGB"))
    mean, deviation = (torch.tensor(config[key]).reshape(-1, 1, 1) for key in ("mean", "std"))
    resampling = Image.Resampling[config["interpolation"].upper()]

    def transform(image: Image.Image) -> Tensor:
        pixels = np.array(image.convert("RGB").resize(size[::-1], resampling))
        return (torch.from_numpy(pixels).permute(2, 0, 1) / 255 - mean) / deviation

    return transform


def _size(architecture: Architecture, schema: Schema) -> tuple[int, int] | None:
    """Return (height, width), or None for the published size."""
    if architecture.image_size:
        return architecture.image_size, architecture.image_size
    return None if architecture.pretrained else (schema.shape[0], schema.shape[1])


def _keep_statistics(module: nn.Module, arguments: object) -> None:
    """Batch norm learns in training mode even without gradients."""
    if module.training:
        module.eval()


def _find(architecture: Architecture, schema: Schema) -> tuple[ModuleType, str]:
    name = architecture.model.removeprefix("timm/")
    unknown = f'There is no model "{architecture.model}". Choose mlp, cnn, a registered factory or a timm model'
    if schema.kind != "image":
        raise Refused(f"{unknown} (which needs a dataset of images).")
    if schema.dtype != "uint8":
        raise Refused("A timm model needs pictures, or arrays of uint8. Register a factory for images of floats.")
    try:
        import timm
    except Exception as error:
        raise Refused(f"{unknown}, which needs `pip install timm` ({describe(error)}).") from error
    # Only timm's own list will do: a name may come over HTTP, and timm would also fetch any repository or folder.
    if not (timm.is_model(name) and ("." not in name or name in timm.list_pretrained())):
        raise Refused(f"{unknown} that timm.list_models() names.")
    return timm, name
