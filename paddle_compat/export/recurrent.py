"""Exporters of the recurrent layers, and of their single steps.

Each is a `Scan`. ONNX's own LSTM and GRU multiply the input by a matrix, which these layers have
already done, and cannot bound the sigmoid as the legacy library did.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from paddle_compat.export.activations import activate
from paddle_compat.export.context import Context, exports
from paddle_compat.export.nodes import BOOL, FLOAT, Nodes, Step, Typed
from paddle_compat.export.values import Value


def over_time(
    g: Nodes,
    step: Step,
    states: Sequence[Typed],
    sequences: Sequence[Typed],
    pattern: Value,
    reverse: bool,
) -> list[str]:
    """The outputs of every step. Going backwards, a state waits until its sequence begins."""
    if not (reverse and states):
        return g.scan(step, states, sequences)[1]

    def masked(before: list[str], rows: list[str]) -> tuple[list[str], Sequence[Typed]]:
        after, outputs = step(before, rows[:-1])
        masks = [g.Reshape(rows[-1], [-1] + [1] * (each.rank - 1)) for each in states]
        return list(map(g.Where, masks, after, before)), outputs

    return g.scan(masked, states, [*sequences, Typed(pattern.mask(g, 2), BOOL, 2)], True)[1]


def for_each_sample(g: Nodes, row: np.ndarray | str, pattern: Value) -> str:
    """One row, repeated over the batch of `pattern`."""
    return g.Expand(row, g.Concat(g.sides(pattern.tensor, 1), [1], axis=0))


def _bias(c: Context, size: int) -> np.ndarray:
    name = c.config.bias_parameter_name
    return c.parameters[name] if name else np.zeros(size, np.float32)


def _recur(c: Context, count: int, cell: Callable[..., Sequence[str]]) -> Value:
    """`cell(input, *states)` gives the `count` new states, of which the first is the output."""
    g, [value] = c.g, c.inputs
    value.sequence_lengths()
    zeros = Typed(for_each_sample(g, np.zeros(c.config.size), value), FLOAT, 2)
    sums = Typed(g.Add(value.dense(g), _bias(c, value.size)[: value.size]), FLOAT, 3)

    def step(states: list[str], rows: list[str]) -> tuple[Sequence[str], list[Typed]]:
        after = cell(rows[0], *states)
        return after, [Typed(after[0], FLOAT, 2)]

    return c.result(over_time(g, step, [zeros] * count, [sums], value, c.config.reversed)[0])


def _lstm_cell(c: Context, sums: str, old: str, peepholes: np.ndarray) -> tuple[str, str]:
    """The columns are the candidate, then the input, forget and output gates."""
    g, config = c.g, c.config
    candidate, *gates = g.node("Split", [sums], 4, axis=-1)

    def gate(number: int, cell: str) -> str:
        seen = g.Mul(cell, peepholes.reshape(3, -1)[number])
        return activate(g, g.Add(gates[number], seen), config.active_gate_type)

    new = g.Mul(activate(g, candidate, config.active_type), gate(0, old))
    cell = g.Add(new, g.Mul(old, gate(1, old)))
    return g.Mul(gate(2, cell), activate(g, cell, config.active_state_type)), cell


def _gru_cell(c: Context, sums: str, old: str) -> str:
    """The parameter is two whole matrices: that of the update and reset gates, then the other."""
    g, config, size = c.g, c.config, c.config.size
    of_gates, of_candidate = np.split(c.array(0, -1), [2 * size * size])
    gates = g.Add(g.columns(sums, 0, 2 * size), g.MatMul(old, of_gates.reshape(size, -1)))
    update, reset = g.node("Split", [activate(g, gates, config.active_gate_type)], 2, axis=-1)
    recalled = g.MatMul(g.Mul(reset, old), of_candidate.reshape(size, size))
    candidate = activate(g, g.Add(g.columns(sums, 2 * size, size), recalled), config.active_type)
    return g.Add(old, g.Mul(update, g.Sub(candidate, old)))


@exports("recurrent", own_bias=True)
def _simple(c: Context) -> Value:
    g, matrix = c.g, c.weight(0, c.config.size, -1)
    act = c.config.active_type
    return _recur(c, 1, lambda x, old: [activate(g, g.Add(x, g.MatMul(old, matrix)), act)])


@exports("lstmemory", own_bias=True)
def _lstm(c: Context) -> Value:
    g, size = c.g, c.config.size
    matrix, peepholes = c.weight(0, size, -1), _bias(c, 7 * size)[4 * size :]

    def cell(x: str, output: str, state: str) -> tuple[str, str]:
        return _lstm_cell(c, g.Add(x, g.MatMul(output, matrix)), state, peepholes)

    return _recur(c, 2, cell)


@exports("gated_recurrent", own_bias=True)
def _gru(c: Context) -> Value:
    return _recur(c, 1, lambda x, old: [_gru_cell(c, x, old)])


@exports("lstm_step", own_bias=True)
def _lstm_step(c: Context) -> Value:
    sums, old = c.dense()
    output, state = _lstm_cell(c, sums, old, _bias(c, 3 * c.config.size))
    return replace(c.result(output), others={"state": c.result(state)})


@exports("gru_step", own_bias=True)
def _gru_step(c: Context) -> Value:
    sums, old = c.dense()
    return c.result(_gru_cell(c, c.g.Add(sums, _bias(c, 3 * c.config.size)), old))
