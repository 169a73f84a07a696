"""Pickles of the slot classes.

Stored pickles name `restore` by this module's path, so neither may move. They hold little-endian
bytes and no NumPy object, so they load under any version of NumPy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle_compat._native import Arguments, Array, IVector, Matrix, Vector

VERSION = 1

_PARTS = (
    "Value",
    "Grad",
    "In",
    "Ids",
    "SequenceStartPositions",
    "SubSequenceStartPositions",
    "SequenceDim",
    "FrameHeight",
    "FrameWidth",
)
_PAYLOAD = "Payload"  # an Array, or a list of objects
_FLOAT = "<f4"
_INT = "<i4"


def reduce(item: Arguments | Array | Matrix | Vector | IVector) -> tuple[Any, ...]:
    return restore, (VERSION, *_state(item))


def restore(version: int, kind: str, *state: Any) -> Any:
    """The object that `reduce` described, on the device that it was on."""
    if version != VERSION or kind not in _RESTORERS:
        raise ValueError(
            f"this pickle holds a {kind!r} in format {version}, and this version of "
            f"paddle_compat reads format {VERSION}"
        )
    return _RESTORERS[kind](*state)


def _bytes(values: Any, dtype: str) -> bytes:
    return np.asarray(values, dtype).tobytes()


def _state(item: Arguments | Array | Matrix | Vector | IVector) -> tuple[Any, ...]:
    if isinstance(item, Arguments):
        slots = [_parts_of(item, index) for index in range(len(item))]
        return "arguments", slots, item.names, item._stated_num_samples
    if isinstance(item, Array):
        return "array", item.device, item._dtype_name, item.shape, item._bytes()
    if isinstance(item, Vector):
        return "vector", item.device, _bytes(item.to("cpu"), _FLOAT)
    if isinstance(item, IVector):
        return "ivector", item.device, _bytes(item.to("cpu"), _INT)
    if not item.isSparse():
        return "dense", item.device, item.shape, _bytes(item.to("cpu"), _FLOAT)
    starts, columns, values = item.to("cpu")._sparse_parts()
    stored = None if values is None else _bytes(values, _FLOAT)
    return "sparse", item.device, item.shape, _bytes(starts, _INT), _bytes(columns, _INT), stored


def _parts_of(batch: Arguments, index: int) -> dict[str, Any]:
    parts = {name: getattr(batch, f"getSlot{name}")(index) for name in _PARTS}
    if isinstance(batch[index], Array | list):
        parts[_PAYLOAD] = batch[index]
    return {name: part for name, part in parts.items() if part is not None}


def _arguments(slots: list[dict[str, Any]], names: tuple[str, ...], count: int | None) -> Arguments:
    batch = Arguments.createArguments(len(slots))
    for index, parts in enumerate(slots):
        for name, part in parts.items():
            getattr(batch, "_set_payload" if name == _PAYLOAD else f"setSlot{name}")(index, part)
    batch._label(names, count)
    return batch


def _vector(device: str, values: bytes) -> Vector:
    return Vector.create(np.frombuffer(values, _FLOAT), False).to(device)


def _ivector(device: str, values: bytes) -> IVector:
    return IVector.create(np.frombuffer(values, _INT), False).to(device)


def _array(device: str, dtype: str, shape: tuple[int, ...], values: bytes) -> Array:
    return Array._from_bytes(values, dtype, shape).to(device)


def _dense(device: str, shape: tuple[int, int], values: bytes) -> Matrix:
    return Matrix.createCpuDenseFromNumpy(np.frombuffer(values, _FLOAT).reshape(shape)).to(device)


def _sparse(
    device: str, shape: tuple[int, int], starts: bytes, columns: bytes, values: bytes | None
) -> Matrix:
    stored = None if values is None else np.frombuffer(values, _FLOAT)
    structure = np.frombuffer(starts, _INT), np.frombuffer(columns, _INT)
    return Matrix._from_sparse(*structure, stored, *shape).to(device)


_RESTORERS: dict[str, Any] = {
    "arguments": _arguments,
    "vector": _vector,
    "ivector": _ivector,
    "array": _array,
    "dense": _dense,
    "sparse": _sparse,
}
