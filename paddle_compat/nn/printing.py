"""The text that the print layer and the printing evaluators write."""

from __future__ import annotations

import itertools

import numpy as np

from paddle_compat.base import stderr
from paddle_compat.devices import plans
from paddle_compat.nn.signals import Signal, SparseRows


def emit(text: str) -> None:
    """To standard error, where the legacy log went, and whatever the logging is set to."""
    plans.depends_on_data()
    stderr.write(text.removesuffix("\n") + "\n")


def matrix_text(values: np.ndarray) -> str:
    return "".join("".join(f"{value:g} " for value in row) + "\n" for row in values.tolist())


def vector_text(values: np.ndarray) -> str:
    return "[" + "".join(f"{value} " for value in values.tolist()) + "]\n"


def _sparse_text(rows: SparseRows) -> str:
    entries = [f"{column} " for column in rows.columns.host]
    if rows.values is not None:
        values = rows.values.read().ravel()
        entries = [f"{entry}: {value:g}, " for entry, value in zip(entries, values, strict=False)]
    starts = rows.starts.host
    return "".join("".join(entries[a:b]) + "\n" for a, b in itertools.pairwise(starts))


def signal_text(signal: Signal, prefix: str = "") -> str:
    """Each part that the signal has, under its heading."""
    parts = {}
    if signal.value is not None:
        parts["value"] = matrix_text(signal.value.read())
    if signal.sparse is not None:
        parts["value"] = _sparse_text(signal.sparse)
    if signal.ids is not None:
        parts["ids"] = vector_text(signal.ids.host)
    for heading, starts in zip(
        ("sequence pos", "sub-sequence pos"), signal.sequences or (), strict=False
    ):
        if starts is not None:
            parts[heading] = vector_text(starts)
    return "".join(f"{prefix}{heading}:\n{text}" for heading, text in parts.items())
