"""The names of `paddle.trainer.recurrent_units`: LSTM and GRU steps, and groups of them.

`inputs` is a list of projections. Units with one `para_prefix` share their parameters, and
`out_memory` is a memory of the output that the caller has already made. The "naive" units compute
the same as the others, from mixed layers alone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.config import low_level as raw

__all__ = [
    "GatedRecurrentLayerGroup",
    "GatedRecurrentUnit",
    "GatedRecurrentUnitNaive",
    "LstmRecurrentLayerGroup",
    "LstmRecurrentUnit",
    "LstmRecurrentUnitNaive",
]

Projections = list[Any]


def _project(name: str, size: int, inputs: Projections | str) -> str:
    """The layer that holds the inputs of all the gates."""
    if isinstance(inputs, str):
        return inputs
    raw.ExpressionLayer(f"{name}_transform_input", inputs, size=size)
    return f"{name}_transform_input"


def _with_recurrence(
    name: str, size: int, terms: Projections, state: str, stem: str, clip: float, act: str = ""
) -> str:
    """`act(terms + state W + b)`, with parameters that are named after `stem`."""
    raw.MixedLayer(
        name,
        [*terms, raw.FullMatrixProjection(state, parameter_name=f"{stem}.w")],
        size,
        raw.Bias(f"{stem}.b", initial_std=0),
        active_type=act,
        error_clipping_threshold=clip,
    )
    return name


def _lstm_start(
    name: str, size: int, inputs: Projections, prefix: str, clip: float, output: str | None
) -> tuple[str, str]:
    """The layer of the four gates' sums, and the memory of the state."""
    output = output or raw.Memory(name, size)
    state = raw.Memory(f"{name}_state", size)
    sums, stem = f"{name}_input_recurrent", f"{prefix}_input_recurrent"
    return _with_recurrence(sums, 4 * size, inputs, output, stem, clip), state


def LstmRecurrentUnit(
    name: str,
    size: int,
    active_type: str,
    state_active_type: str,
    gate_active_type: str,
    inputs: Projections,
    para_prefix: str | None = None,
    error_clipping_threshold: float = 0,
    out_memory: str | None = None,
) -> None:
    """One LSTM step, inside a group."""
    prefix = para_prefix or name
    sums, state = _lstm_start(name, size, inputs, prefix, error_clipping_threshold, out_memory)
    acts = {"active_gate_type": gate_active_type, "active_state_type": state_active_type}
    peepholes = raw.Bias(f"{prefix}_check.b")
    raw.LstmStepLayer(name, size, [sums, state], bias=peepholes, active_type=active_type, **acts)
    raw.GetOutputLayer(f"{name}_state", size, raw.Input(name, input_layer_argument="state"))


def LstmRecurrentUnitNaive(
    name: str,
    size: int,
    active_type: str,
    state_active_type: str,
    gate_active_type: str,
    inputs: Projections,
    para_prefix: str | None = None,
    error_clipping_threshold: float = 0,
    out_memory: str | None = None,
) -> None:
    """`LstmRecurrentUnit`, with a parameter for each peephole."""
    prefix = para_prefix or name
    sums, before = _lstm_start(name, size, inputs, prefix, error_clipping_threshold, out_memory)

    def part(suffix: str, *terms: Any, **options: Any) -> str:
        raw.ExpressionLayer(f"{name}_{suffix}", list(terms), **options)
        return f"{name}_{suffix}"

    def gate(kind: str, place: int, state: str) -> str:
        peephole = raw.DotMulProjection(state, parameter_name=f"{prefix}_{kind}_check.w")
        own = raw.IdentityOffsetProjection(sums, place * size)
        return part(f"{kind}_gate", own, peephole, active_type=gate_active_type)

    new = part("input_s", raw.IdentityOffsetProjection(sums, 0), size=size, active_type=active_type)
    pairs = [new, gate("input", 1, before)], [before, gate("forget", 2, before)]
    state = part("state", *map(raw.DotMulOperator, pairs))
    opening = gate("output", 3, state)
    squashed = part("state_atv", raw.IdentityProjection(state), active_type=state_active_type)
    raw.ExpressionLayer(name, raw.DotMulOperator([squashed, opening]))


def GatedRecurrentUnit(
    name: str,
    size: int,
    active_type: str,
    gate_active_type: str,
    inputs: Projections | str,
    para_prefix: str | None = None,
    error_clipping_threshold: float = 0,
    out_memory: str | None = None,
) -> None:
    """One GRU step, inside a group.

    As in PaddlePaddle, it clips no error, and `para_prefix` names its bias but not its weights.
    """
    sums, stem = _project(name, 3 * size, inputs), f"{para_prefix or name}_gate"
    before = out_memory or raw.Memory(name, size)
    acts = {"active_type": active_type, "active_gate_type": gate_active_type}
    raw.GruStepLayer(name, size, [sums, before], bias=raw.Bias(f"{stem}.b"), **acts)


def GatedRecurrentUnitNaive(
    name: str,
    size: int,
    active_type: str,
    gate_active_type: str,
    inputs: Projections | str,
    para_prefix: str | None = None,
    error_clipping_threshold: float = 0,
    out_memory: str | None = None,
) -> None:
    """`GatedRecurrentUnit`, with parameters for each gate."""
    sums = _project(name, 3 * size, inputs)
    before = out_memory or raw.Memory(name, size)

    def part(kind: str, place: int, state: str, act: str) -> str:
        own, stem = (
            raw.IdentityOffsetProjection(sums, place * size),
            f"{para_prefix or name}_{kind}",
        )
        clip = error_clipping_threshold
        return _with_recurrence(f"{name}_{kind}", size, [own], state, stem, clip, act)

    update = part("update_gate", 0, before, gate_active_type)
    reset = part("reset_gate", 1, before, gate_active_type)
    raw.ExpressionLayer(f"{name}_reset_output", raw.DotMulOperator([before, reset]))
    new = part("output_candidate", 2, f"{name}_reset_output", active_type)
    changes = [raw.DotMulOperator([before, update], scale=-1), raw.DotMulOperator([new, update])]
    raw.ExpressionLayer(name, [raw.IdentityProjection(before), *changes])


def _group(name: str, sums: str, reverse: bool, step: Callable[[], None]) -> None:
    raw.RecurrentLayerGroupBegin(f"{name}_layer_group", [sums], [name], seq_reversed=reverse)
    step()
    raw.RecurrentLayerGroupEnd(f"{name}_layer_group")


def LstmRecurrentLayerGroup(
    name: str,
    size: int,
    active_type: str,
    state_active_type: str,
    gate_active_type: str,
    inputs: Projections,
    para_prefix: str | None = None,
    error_clipping_threshold: float = 0,
    seq_reversed: bool = False,
) -> None:
    """A whole LSTM, as a group."""
    sums, acts = (
        _project(name, 4 * size, inputs),
        (active_type, state_active_type, gate_active_type),
    )

    def step() -> None:
        terms = [raw.IdentityProjection(sums)]
        LstmRecurrentUnit(name, size, *acts, terms, para_prefix, error_clipping_threshold)

    _group(name, sums, seq_reversed, step)


def GatedRecurrentLayerGroup(
    name: str,
    size: int,
    active_type: str,
    gate_active_type: str,
    inputs: Projections,
    para_prefix: str | None = None,
    error_clipping_threshold: float = 0,
    seq_reversed: bool = False,
) -> None:
    """A whole GRU, as a group."""
    sums, acts = _project(name, 3 * size, inputs), (active_type, gate_active_type)
    _group(
        name, sums, seq_reversed, lambda: GatedRecurrentUnit(name, size, *acts, sums, para_prefix)
    )


# A config that imports these names gets the whole raw language with them.
globals().update({name: getattr(raw, name) for name in raw.__all__})
__all__ += raw.__all__
