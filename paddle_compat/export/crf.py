"""The exporter of CRF decoding: Viterbi's algorithm, as a `Scan` each way."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from paddle_compat.export.context import Context, exports
from paddle_compat.export.nodes import BOOL, FLOAT, INT, Typed
from paddle_compat.export.recurrent import for_each_sample
from paddle_compat.export.values import Value


@exports("crf_decoding")
def _decode(c: Context) -> Value:
    """The padding keeps each total and comes from its own tag, so a path passes through it."""
    g, value = c.g, c.inputs[0]
    weights = c.array(0, value.size + 2, value.size)
    starts, ends, moves = weights[0], weights[1], weights[2:]

    def forward(states: list[str], rows: list[str]) -> tuple[list[str], list[Typed]]:
        [best], (scores, is_real, is_first) = states, rows
        routes = g.Add(g.Unsqueeze(best, [2]), moves)
        totals = g.Add(g.Where(is_first, starts, g.reduce("Max", routes, 1, keep=False)), scores)
        # Only differences matter, and a long sequence's totals would round them away.
        totals = g.Sub(totals, g.reduce("Max", totals))
        origins = g.Where(is_real, g.ArgMax(routes, axis=1, keepdims=0), np.arange(value.size))
        return [g.Where(is_real, totals, best)], [Typed(origins, INT, 2)]

    def backward(states: list[str], rows: list[str]) -> tuple[list[str], list[Typed]]:
        return [g.GatherElements(rows[0], states[0], axis=1)], [Typed(states[0], INT, 2)]

    is_first = g.Unsqueeze(g.Equal(value.positions(g), 0), [0, 2])
    masks = [Typed(mask, BOOL, 3) for mask in (value.mask(g), is_first)]
    zeros = Typed(for_each_sample(g, np.zeros(value.size), value), FLOAT, 2)
    [best], [origins] = g.scan(forward, [zeros], [Typed(value.dense(g), FLOAT, 3), *masks])
    last = Typed(g.ArgMax(g.Add(best, ends), axis=1), INT, 2)
    _, [path] = g.scan(backward, [last], [Typed(origins, INT, 3)], reverse=True)
    return replace(c.result(g.Squeeze(path, [2])), is_ids=True)
