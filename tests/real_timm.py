"""Lets tests and benchmarks use the real timm beside a CPU build of torch.

PyPI's torchvision is compiled against CUDA's torch. Beside another build its detection operators do not load, and
importing it fails on two that it takes for granted. timm uses neither, so declaring them is enough.
"""

import importlib.util
from pathlib import Path

import torch


def declare_missing_operators():
    """Call this before anything imports torchvision, as timm and Lightning do."""
    if hasattr(torch.ops.torchvision, "nms") or not (found := importlib.util.find_spec("torchvision")):
        return
    try:
        torch.ops.load_library(next(Path(found.origin).parent.glob("_C.*")))
    except OSError:
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
