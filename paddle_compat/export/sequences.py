"""Exporters of the layers that pool, expand, join or reshape sequences."""

from __future__ import annotations

from paddle_compat.export.activations import LOWEST
from paddle_compat.export.context import Context, exports
from paddle_compat.export.nodes import FLOAT, Nodes
from paddle_compat.export.values import Refusal, Value

_AVERAGE_POWERS = {"average": 1.0, "sum": 0.0, "squarerootn": 0.5}


def steps_at(g: Nodes, x: str, steps: str) -> str:
    """For each sample, its rows at `steps[sample]`. A step outside the time axis gives any row."""
    last = g.Sub(g.Gather(g.Shape(x), 1), 1)
    return g.GatherND(x, g.Unsqueeze(g.Clip(steps, 0, last), [-1]), batch_dims=1)


def time_axis(g: Nodes, lengths: str) -> str:
    """0, 1, 2... up to the longest of new sequences. Like an input's, it is never empty."""
    return g.Range(0, g.Max(g.reduce("Max", lengths, 0, keep=False), 1), 1)


def _plain_sequences(c: Context, value: Value) -> str:
    if c.config.trans_type == "seq":
        raise Refusal("it works on sub-sequences")
    return value.sequence_lengths()


def _stretches(c: Context) -> tuple[str, str, str | None]:
    """Where the pooled stretches begin and end, as [batch, stretches], and how many are real.

    Without a stride there is one, and the result is no sequence.
    """
    g, stride, lengths = c.g, c.config.seq_pool_stride, _plain_sequences(c, c.inputs[0])
    ends = g.Unsqueeze(lengths, [1])
    if stride <= 0:
        return g.Mul(ends, 0), ends, None
    counts = g.Div(g.Add(lengths, stride - 1), stride)
    # The short stretch is the last, except where the first step is picked.
    shifts = g.Mul(ends, 0)
    if c.config.select_first:
        shifts = g.Sub(ends, g.Unsqueeze(g.Mul(counts, stride), [1]))
    begins = g.Add(g.Mul(time_axis(g, counts), stride), shifts)
    return g.Max(begins, 0), g.Min(g.Add(begins, stride), ends), counts


def _pooled(c: Context, rows: str, begins: str, ends: str, counts: str | None) -> Value:
    """An empty sequence gives zeros."""
    g = c.g
    rows = g.Where(g.Unsqueeze(g.Less(begins, ends), [2]), rows, 0.0)
    return Value(rows if counts else g.Squeeze(rows, [1]), c.config.size, counts)


@exports("seqlastins")
def _first_or_last(c: Context) -> Value:
    begins, ends, counts = _stretches(c)
    steps = begins if c.config.select_first else c.g.Sub(ends, 1)
    return _pooled(c, steps_at(c.g, c.dense()[0], steps), begins, ends, counts)


@exports("max", "average")
def _reduction(c: Context) -> Value:
    g, [x] = c.g, c.dense()
    if c.config.output_max_index:
        raise Refusal("its output_max_index counts rows over the whole batch")
    begins, ends, counts = _stretches(c)
    if counts:
        steps = g.Add(g.Unsqueeze(begins, [2]), list(range(c.config.seq_pool_stride)))
        x, mask = steps_at(g, x, steps), g.Unsqueeze(g.Less(steps, g.Unsqueeze(ends, [2])), [3])
    else:
        x, mask = g.Unsqueeze(x, [1]), g.Unsqueeze(c.inputs[0].mask(g), [1])
    if c.config.type == "max":
        rows = g.reduce("Max", g.Where(mask, x, LOWEST), 2, keep=False)
    else:
        sizes = g.Unsqueeze(g.Cast(g.Sub(ends, begins), to=FLOAT), [2])
        sums = g.reduce("Sum", g.Where(mask, x, 0.0), 2, keep=False)
        rows = g.Div(sums, g.Pow(sizes, _AVERAGE_POWERS[c.config.average_strategy]))
    return _pooled(c, rows, begins, ends, counts)


@exports("expand")
def _expand(c: Context) -> Value:
    g, (source, pattern) = c.g, c.inputs
    lengths = _plain_sequences(c, pattern)
    # A sequence can only be expanded if it has one step.
    rows = g.Slice(source.dense(g), [0], [1], [1]) if source.lengths else source.split(g, 1, -1)
    shape = g.Concat(g.sides(pattern.tensor, 2), [source.size], axis=0)
    return Value(g.Expand(rows, shape), source.size, lengths)


@exports("seqconcat")
def _join(c: Context) -> Value:
    g, (first, second) = c.g, c.inputs
    lengths = g.Add(first.sequence_lengths(), second.sequence_lengths())
    steps, ends = time_axis(g, lengths), g.Unsqueeze(first.lengths, [1])
    past_padding = g.Add(g.Sub(steps, ends), g.Gather(g.Shape(first.tensor), 1))
    steps = g.Where(g.Less(steps, ends), steps, past_padding)
    return Value(steps_at(g, g.Concat(*c.dense(), axis=1), steps), first.size, lengths)


@exports("seqreshape")
def _reshape(c: Context) -> Value:
    """A plain row is a sequence of one step."""
    g, [value], size = c.g, c.inputs, c.config.size
    steps = value.lengths or g.Expand(1, g.sides(value.tensor, 1))
    lengths = g.Div(g.Mul(steps, value.size), size)
    flat = g.Flatten(value.dense(g))
    places = g.Add(g.Mul(g.Unsqueeze(time_axis(g, lengths), [1]), size), list(range(size)))
    last = g.Sub(g.Gather(g.Shape(flat), 1), 1)
    return Value(g.Gather(flat, g.Min(places, last), axis=1), size, lengths)
