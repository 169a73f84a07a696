"""The networks in PyTorch, with channels last, and exported from there to ONNX Runtime."""

from __future__ import annotations

import io
import math

import torch
from torch import nn

from benchmarks.rivals.networks import Batch, Design, Job


class _Residual(nn.Sequential):
    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return images + super().forward(images)


def _module(design: Design) -> nn.Module:
    unfinished: list[list[nn.Module]] = [[]]
    for part, shape in design.walk():
        modules = unfinished[-1]
        if part.kind == "conv":
            sizes = (shape[0], part.size, part.side)
            options = {"padding": part.padding, "groups": part.groups, "bias": not part.batch_norm}
            modules.append(nn.Conv2d(*sizes, **options))
            modules += [nn.BatchNorm2d(part.size), nn.ReLU()] if part.batch_norm else [nn.ReLU()]
        elif part.kind == "pool":
            modules.append(nn.MaxPool2d(2))
        elif part.kind == "keep":
            unfinished.append([])
        elif part.kind == "add":
            unfinished.pop()
            unfinished[-1].append(_Residual(*modules))
        else:
            modules += [nn.Flatten(), nn.Linear(math.prod(shape), part.size)]
            modules += [nn.Tanh()] if part.kind == "dense" else []
    return nn.Sequential(*unfinished[0])


def _layout(design: Design) -> torch.memory_format:
    return torch.channels_last if len(design.shape) == 3 else torch.contiguous_format


def _inputs(design: Design, batch: Batch) -> torch.Tensor:
    return torch.from_numpy(design.stacked(batch)).contiguous(memory_format=_layout(design))


def _tuned_module(design: Design) -> nn.Module:
    torch.set_num_threads(1)
    return _module(design).to(memory_format=_layout(design))  # type: ignore[call-overload]


def predictor(design: Design) -> Job:
    module = _tuned_module(design).eval()
    return torch.inference_mode()(lambda batch: module(_inputs(design, batch)).softmax(1))


def trainer(design: Design, compiled: bool) -> Job:
    module = _tuned_module(design)
    optimizer = torch.optim.Adam(module.parameters(), fused=True)
    forward = torch.compile(module) if compiled else module

    def step(batch: Batch) -> None:
        labels = torch.tensor([sample[1] for sample in batch])
        optimizer.zero_grad()
        nn.functional.cross_entropy(forward(_inputs(design, batch)), labels).backward()
        optimizer.step()

    return step


def onnxruntime_predictor(design: Design) -> Job:
    import onnxruntime

    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    torch.onnx.export(
        nn.Sequential(_module(design), nn.Softmax(1)).eval(),
        (torch.zeros(1, *design.shape),),
        file,  # type: ignore[arg-type]
        input_names=["x"],
        dynamic_axes={"x": {0: "rows"}},
        dynamo=False,
    )
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return lambda batch: session.run(None, {"x": design.stacked(batch)})
