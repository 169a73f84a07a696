"""The table of the language's names. The legacy modules and the v2 views are all cut from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Kind = Literal[
    "layer",
    "cost",
    "projection",
    "network",
    "activation",
    "pooling",
    "evaluator",
    "optimizer",
    "attribute",
    "layer option",
    "declaration",
    "statement",
    "low-level call",
]
Named = TypeVar("Named", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    name: str
    kind: Kind
    value: Any
    supported: bool = True


ENTRIES: dict[str, Entry] = {}


def add(entry: Entry) -> None:
    if entry.name in ENTRIES:
        raise ValueError(f"{entry.name} is registered twice")
    ENTRIES[entry.name] = entry


def register(kind: Kind, *aliases: str) -> Callable[[Named], Named]:
    """Put a class or function in the language, under its own name and its `aliases`."""

    def decorate(value: Named) -> Named:
        for name in (value.__name__, *aliases):
            add(Entry(name, kind, value))
        return value

    return decorate
