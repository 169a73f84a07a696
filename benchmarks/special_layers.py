"""A forward and a backward pass of single costly layers, beside PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.nn import functional

from benchmarks.harness import Ratio, best_rates
from paddle_compat import DataProviderConverter, InputType, Matrix
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.config.graph import LayerOutput
from paddle_compat.feeding import input_types as types

Job = Callable[[], object]
_RANDOM = np.random.default_rng(0)


def _normal(*shape: int) -> np.ndarray:
    return _RANDOM.standard_normal(shape, np.float32)


def _ours(cost: Callable[[], LayerOutput], slots: list[InputType], *columns: np.ndarray) -> Job:
    """As on PyTorch's side, the gradient of the first input is found too."""

    def network() -> None:
        h.settings(batch_size=len(columns[0]))
        h.outputs(cost())

    machine = api.GradientMachine.createFromConfigProto(parse_config(network).model_config)
    machine.randParameters()
    batch = DataProviderConverter(slots)(zip(*columns, strict=True))
    batch.setSlotGrad(0, Matrix.createZero(*batch.getSlotValue(0).shape))
    out = api.Arguments.createArguments(0)
    return lambda: machine.forwardBackward(batch, out, api.PASS_TRAIN)


def _theirs(cost: Callable[..., torch.Tensor], *values: np.ndarray) -> Job:
    leaves = [torch.tensor(each, requires_grad=True) for each in values]
    return lambda: torch.autograd.grad(cost(*leaves).sum(), leaves)


def _ctc() -> tuple[Job, Job]:
    scores, labels = _normal(32, 300, 29), _RANDOM.integers(1, 28, (32, 60))
    slots = [types.dense_vector_sequence(29), types.integer_value_sequence(28)]
    given = (torch.tensor(labels), [300] * 32, [60] * 32)
    return (
        _ours(
            lambda: h.warp_ctc_layer(h.data_layer("x", 29), h.data_layer("y", 28)),
            slots,
            scores,
            labels,
        ),
        _theirs(
            lambda x: functional.ctc_loss(x.log_softmax(2), *given), scores.swapaxes(0, 1).copy()
        ),
    )


def _nce() -> tuple[Job, Job]:
    hidden, labels = _normal(256, 128), _RANDOM.integers(50_000, size=256)
    slots = [types.dense_vector(128), types.integer_value(50_000)]
    noise, first = 25 / 50_000, torch.tensor(labels)[:, None]

    def ours() -> LayerOutput:
        return h.nce_layer(h.data_layer("x", 128), h.data_layer("y", 50_000), num_neg_samples=25)

    def theirs(x: torch.Tensor, matrix: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        classes = torch.cat([first, torch.randint(50_000, (256, 25))], 1)
        rows, shifts = (functional.embedding(classes, each, sparse=True) for each in (matrix, bias))
        outs = torch.baddbmm(shifts, rows, x[:, :, None]).sigmoid()
        return (outs + noise).log().sum() - outs[:, 0].log().sum()

    parameters = (_normal(50_000, 128) / 100, _normal(50_000, 1))
    return _ours(ours, slots, hidden, labels), _theirs(theirs, hidden, *parameters)


def _on_volumes(
    ours: Callable[[LayerOutput], LayerOutput],
    theirs: Callable[..., torch.Tensor],
    *parameters: np.ndarray,
) -> tuple[Job, Job]:
    volumes = _normal(4, 16, 8, 28, 28)
    size = volumes[0].size

    def cost() -> LayerOutput:
        return h.sum_cost(ours(h.data_layer("x", size, 8, 28, 28)))

    slots = [types.dense_vector(size)]
    return _ours(cost, slots, volumes.reshape(4, -1)), _theirs(theirs, volumes, *parameters)


def _convolution() -> tuple[Job, Job]:
    return _on_volumes(
        lambda x: h.img_conv3d_layer(x, 3, 32, padding=1),
        lambda *leaves: functional.conv3d(*leaves, padding=1).relu(),
        _normal(32, 16, 3, 3, 3),
        _normal(32),
    )


def _pooling() -> tuple[Job, Job]:
    return _on_volumes(
        lambda x: h.img_pool3d_layer(x, 2, stride=2), lambda x: functional.max_pool3d(x, 2)
    )


_JOBS = {
    "warp_ctc, 32 x 300 steps, 60 labels": (32, _ctc),
    "nce, 256 x 128, 25 of 50,000 classes": (256, _nce),
    "conv3d, 16 to 32 channels of 8 x 28 x 28": (4, _convolution),
    "pool3d, 16 channels of 8 x 28 x 28": (4, _pooling),
}


def run() -> Iterator[Ratio]:
    torch.set_num_threads(1)
    api.initPaddle("--use_gpu=0", "--trainer_count=1")
    for name, (samples, make) in _JOBS.items():
        rates = best_rates(dict(zip(("ours", "theirs"), make(), strict=True)), samples, rounds=12)
        yield Ratio(name, "eager PyTorch", *rates.values())
