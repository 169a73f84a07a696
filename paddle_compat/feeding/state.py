"""A feeder's place in its data, as a small dict that JSON can hold."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from paddle_compat.feeding.input_types import spelling
from paddle_compat.feeding.plan import Plan, Position
from paddle_compat.feeding.schema import Schema

VERSION = 1
_COUNTS = ("pass", "samples", "batches")


def _fit(plan: Plan, schema: Schema) -> dict[str, Any]:
    """What must be the same for a stored position to mean the same."""
    return {
        "batch_size": plan.batch_size,
        "last_batch": plan.last_batch,
        "shuffle": plan.shuffle,
        "shard": list(plan.shard),
        "input_types": [spelling(each) for each in schema.types],
    }


def save_state(plan: Plan, schema: Schema, position: Position) -> dict[str, Any]:
    counts = dict(zip(_COUNTS, position, strict=True))
    return {"version": VERSION, "seed": plan.seed, **counts, **_fit(plan, schema)}


def load_state(state: Mapping[str, Any], plan: Plan, schema: Schema) -> tuple[Plan, Position]:
    if not isinstance(state, Mapping):
        raise TypeError(f"a state is the dict that state_dict() gave, not {state!r}")
    if _entry(state, "version") != VERSION:
        raise ValueError(
            f"the state has version {state['version']!r}, and this release reads version {VERSION}"
        )
    seed = _entry(state, "seed")
    if type(seed) is not int:
        raise ValueError(f"the state's seed must be an integer, not {seed!r}")
    for key in _COUNTS:
        count = _entry(state, key)
        if type(count) is not int or not 0 <= count <= sys.maxsize:
            raise ValueError(f"the state's {key!r} must be a count, not {count!r}")

    required = _fit(plan, schema)
    if plan.seed_was_given:
        required["seed"] = plan.seed
    for key, own in required.items():
        stored = _entry(state, key)
        if (list(stored) if isinstance(stored, tuple) else stored) != own:
            raise ValueError(
                f"the state does not fit this feeder: it has {key}={stored!r}, "
                f"and the feeder has {key}={own!r}"
            )
    return plan._replace(seed=seed), Position(*(state[key] for key in _COUNTS))


def _entry(state: Mapping[str, Any], key: str) -> Any:
    if key not in state:
        raise ValueError(f"this is not the state of a Feeder: it has no {key!r}")
    return state[key]
