"""The `repr` of the slot classes. It never waits for a GPU."""

from __future__ import annotations

import numpy as np

from paddle_compat._native import Arguments, Array, IVector, Matrix, Vector

_MOST_VALUES = 24
_MOST_SLOTS = 12


def describe(item: Arguments | Array | Matrix | Vector | IVector) -> str:
    if isinstance(item, Arguments):
        return _describe_batch(item)
    if isinstance(item, Array) and item._dtype_name == "bfloat16":
        return f"<{_summary(item)}>"
    if item.isGpu() or (isinstance(item, Matrix) and item.isSparse()):
        return f"<{_summary(item)}>"
    values = np.array2string(np.asarray(item), threshold=_MOST_VALUES, edgeitems=2, separator=", ")
    return f"<{_summary(item)}: {' '.join(values.split())}>"


def _summary(item: Array | Matrix | Vector | IVector | list[object]) -> str:
    if isinstance(item, list):
        return f"{len(item)} objects"
    if isinstance(item, Array):
        return f"Array {item.shape} of {item._dtype_name} on {item.device}"
    if not isinstance(item, Matrix):
        return f"{type(item).__name__} of {len(item)} on {item.device}"
    entries = f", sparse with {len(item._sparse_parts()[1])} entries," if item.isSparse() else ""
    return f"Matrix {item.getHeight()}x{item.getWidth()}{entries} on {item.device}"


def _describe_batch(batch: Arguments) -> str:
    slots = [_describe_slot(batch, index) for index in range(min(len(batch), _MOST_SLOTS))]
    if len(batch) > _MOST_SLOTS:
        slots.append(f"and {len(batch) - _MOST_SLOTS} more")
    return f"<Arguments of {batch.num_samples} samples: {'; '.join(slots) or 'no slots'}>"


def _describe_slot(batch: Arguments, index: int) -> str:
    parts = [batch[index], None if batch.getSlotValue(index) is None else batch.getSlotIds(index)]
    text = " and ".join(_summary(part) for part in parts if part is not None) or "empty"
    if (starts := batch.getSlotSubSequenceStartPositions(index)) is not None:
        text += f" in {max(len(starts) - 1, 0)} sub-sequences"
    if (starts := batch.getSlotSequenceStartPositions(index)) is not None:
        text += f" in {max(len(starts) - 1, 0)} sequences"
    names = batch.names
    return f"{names[index] if index < len(names) else index} = {text}"
