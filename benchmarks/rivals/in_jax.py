"""A training step of the networks as one jitted JAX function."""

from __future__ import annotations

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.rivals.networks import Batch, Design, Job, Part, Shape

_AXES = ("NHWC", "HWIO", "NHWC")


def _initial(part: Part, shape: Shape) -> list[Any]:
    """A part's matrix, bias and batch norm's scale."""
    if not part.size:
        return []
    window = (part.side, part.side, shape[0]) if part.kind == "conv" else (math.prod(shape),)
    matrix = np.random.default_rng(0).normal(0, 0.05, (*window, part.size)).astype("f4")
    return [jnp.asarray(matrix), jnp.zeros(part.size), jnp.ones(part.size)]


def _convolve(part: Part, images: Any, filters: Any, bias: Any, scale: Any) -> Any:
    padding = [(part.padding, part.padding)] * 2
    out = jax.lax.conv_general_dilated(images, filters, (1, 1), padding, dimension_numbers=_AXES)
    if part.batch_norm:
        out = jax.nn.standardize(out, (0, 1, 2)) * scale
    return jax.nn.relu(out + bias)


def _cost(design: Design, weights: list[list[Any]], x: Any, labels: Any) -> Any:
    kept = x = x.transpose(0, 2, 3, 1) if x.ndim == 4 else x
    for (part, _), own in zip(design.walk(), weights, strict=True):
        if part.kind == "conv":
            x = _convolve(part, x, *own)
        elif part.kind == "pool":
            x = x.reshape(len(x), x.shape[1] // 2, 2, x.shape[2] // 2, 2, -1).max((2, 4))
        elif part.kind == "keep":
            kept = x
        elif part.kind == "add":
            x = x + kept
        else:
            x = x.reshape(len(x), -1) @ own[0] + own[1]
            x = jnp.tanh(x) if part.kind == "dense" else x
    return -jnp.take_along_axis(jax.nn.log_softmax(x), labels[:, None], 1).sum()


def _adam(design: Design, state: Any, images: Any, labels: Any) -> Any:
    weights, means, squares = state
    grads = jax.grad(functools.partial(_cost, design))(weights, images, labels)
    means = jax.tree.map(lambda mean, g: 0.9 * mean + 0.1 * g, means, grads)
    squares = jax.tree.map(lambda square, g: 0.999 * square + 0.001 * g * g, squares, grads)
    moves = jax.tree.map(lambda mean, square: mean / (jnp.sqrt(square) + 1e-8), means, squares)
    return jax.tree.map(lambda value, move: value - 1e-3 * move, weights, moves), means, squares


def trainer(design: Design) -> Job:
    weights = [_initial(part, shape) for part, shape in design.walk()]
    state = (weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in range(2)))
    adam = jax.jit(functools.partial(_adam, design), donate_argnums=0)

    def step(batch: Batch) -> None:
        nonlocal state
        labels = np.array([sample[1] for sample in batch], np.int32)
        state = jax.block_until_ready(adam(state, design.stacked(batch), labels))

    return step
