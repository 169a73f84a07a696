"""A feeder's place in its data, as a small dict that JSON can hold."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, TypeGuard

from paddle_compat.feeding.plan import FeedPlan, Position
from paddle_compat.feeding.provider.source import ProviderSource
from paddle_compat.feeding.sources import ItemSource

VERSION = 1
_COUNTS = ("pass", "samples", "batches")


def _fit(plan: FeedPlan, types: list[str] | None) -> dict[str, Any]:
    """What must be the same for a stored position to mean the same."""
    budget = plan.budget
    return {
        "batch_size": [budget.steps, str(budget.by), budget.window] if budget else plan.batch_size,
        "last_batch": plan.last_batch,
        "shuffle": "all" if plan.permutes else plan.shuffle,
        "shard": list(plan.shard),
        "input_types": types and list(types),
    }


def save_state(
    plan: FeedPlan, position: Position, source: ItemSource, types: list[str] | None
) -> dict[str, Any]:
    """`types` are the spellings of the input types, unless they are inferred."""
    counts = dict(zip(_COUNTS, position, strict=False))
    state = {"version": VERSION, "seed": plan.seed, **counts, **_fit(plan, types)}
    if plan.budget:
        state["window"] = list(position.mark)
    order_follows_length = plan.permutes or plan.budget or plan.shuffle
    if order_follows_length and (length := _length_of(source)) is not None:
        state["length"] = length
    if _has_growing_pool(source) and source.old_pool_pass != position.pass_number:
        state["pool"] = "growing"
    return state


def load_state(
    state: Mapping[str, Any], plan: FeedPlan, source: ItemSource, types: list[str] | None
) -> tuple[FeedPlan, Position]:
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
        if not _is_count(count):
            raise ValueError(f"the state's {key!r} must be a count, not {count!r}")

    required = _fit(plan, types)
    if plan.seed_was_given:
        required["seed"] = plan.seed
    # Data may grow at its end, or between passes, as long as the order so far stays the same.
    order_has_begun = plan.permutes or plan.budget or (plan.shuffle and state["samples"])
    if order_has_begun and "length" in state and (length := _length_of(source)) is not None:
        required["length"] = length
    for key, own in required.items():
        stored = _entry(state, key)
        if (list(stored) if isinstance(stored, tuple) else stored) != own:
            raise ValueError(
                f"the state does not fit this feeder: it has {key}={stored!r}, "
                f"and the feeder has {key}={own!r}"
            )
    mark = _entry(state, "window") if plan.budget else (0, 0)
    if not (isinstance(mark, list | tuple) and len(mark) == 2 and all(map(_is_count, mark))):
        raise ValueError(f"the state's 'window' must be two counts, not {mark!r}")
    position = Position(state["pass"], state["samples"], state["batches"], (mark[0], mark[1]))
    if _has_growing_pool(source):
        is_old = position.samples and "pool" not in state
        source.old_pool_pass = position.pass_number if is_old else None
    return plan._replace(seed=seed), position


def _length_of(source: ItemSource) -> int | None:
    try:
        return source.length()
    except (TypeError, NotImplementedError):
        return None


def _has_growing_pool(source: ItemSource) -> TypeGuard[ProviderSource]:
    return isinstance(source, ProviderSource) and source.starts_at_once


def _is_count(count: object) -> bool:
    return type(count) is int and 0 <= count <= sys.maxsize


def _entry(state: Mapping[str, Any], key: str) -> Any:
    if key not in state:
        raise ValueError(f"this is not the state of a Feeder: it has no {key!r}")
    return state[key]
