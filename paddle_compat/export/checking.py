"""Runs an exported file in ONNX Runtime, to compare it with our own prediction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle_compat.feeding.input_types import DataType, InputType

# Two runtimes add in different orders. This is the share of a layer's largest value that it costs.
TOLERANCE = 1e-3
_SAMPLE_LENGTHS = (3, 1, 7, 2, 5, 4, 6, 3)


def random_samples(input_types: Mapping[str, InputType], steps: int = 1) -> list[list[Any]]:
    """The sequences of a sample have one length, a multiple of `steps`, as layers may pair them."""
    rng = np.random.default_rng(0)

    def item(slot: InputType) -> Any:
        if slot.type == DataType.Index:
            return int(rng.integers(slot.dim))
        if slot.type == DataType.Dense:
            return rng.random(slot.dim, np.float32)
        columns = np.unique(rng.integers(slot.dim, size=rng.integers(1, 6))).tolist()
        has_values = slot.type == DataType.SparseValue
        return [(column, rng.random()) for column in columns] if has_values else columns

    def field(slot: InputType, length: int) -> Any:
        return [item(slot) for _ in range(length * steps)] if slot.seq_type else item(slot)

    return [[field(slot, length) for slot in input_types.values()] for length in _SAMPLE_LENGTHS]


def _padded(arrays: Sequence[np.ndarray], rank: int, dtype: type) -> np.ndarray:
    """No axis is left empty, since `Scan` cannot take one."""
    shape = np.max([(1,) * rank, *(each.shape for each in arrays)], axis=0)
    out = np.zeros((len(arrays), *shape), dtype)
    for row, array in zip(out, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return out


def _rows(items: Sequence[Any], slot: InputType) -> list[np.ndarray]:
    """The tensors of a slot that is no sequence."""
    if slot.type == DataType.Index:
        return [np.array(items, np.int64)]
    if slot.type == DataType.Dense:
        return [np.array(items, np.float32).reshape(len(items), slot.dim)]
    if slot.type != DataType.SparseValue:
        items = [[(column, 1) for column in item] for item in items]
    parts = [[np.array([pair[part] for pair in item]) for item in items] for part in (0, 1)]
    return [_padded(parts[0], 1, np.int64), _padded(parts[1], 1, np.float32)]


def onnx_inputs(
    samples: Sequence[Sequence[Any]], input_types: Mapping[str, InputType]
) -> dict[str, np.ndarray]:
    """Samples, with a field for each of `input_types`, as the tensors of an exported file."""
    inputs = {}
    for index, (name, slot) in enumerate(input_types.items()):
        fields = [sample[index] for sample in samples]
        if slot.seq_type:
            inputs[f"{name}.lengths"] = np.array([len(each) for each in fields], np.int64)
            by_tensor = zip(*(_rows(each, slot) for each in fields), strict=True)
            tensors = [_padded(each, each[0].ndim, each[0].dtype.type) for each in by_tensor]
        else:
            tensors = _rows(fields, slot)
        inputs.update(zip((name, f"{name}.values"), tensors, strict=False))
    return inputs


def run_onnx(file: str | bytes, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The outputs as `Model.predict` gives them: the steps of sequences follow each other."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_outputs()]
    outputs = dict(zip(names, session.run(names, dict(inputs)), strict=True))
    for name in names:
        if (lengths := outputs.pop(f"{name}.lengths", None)) is not None:
            outputs[name] = outputs[name][np.arange(outputs[name].shape[1]) < lengths[:, None]]
    return outputs


def difference(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, bool]:
    """The largest difference, and whether the two agree. Ids must be equal."""
    if ours.size != theirs.size or len(ours) != len(theirs):
        return np.inf, False
    is_ids = ours.dtype.kind != "f"
    ours, theirs = ours.astype(np.float64).ravel(), theirs.astype(np.float64).ravel()
    differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    largest = float(np.abs(ours[differs] - theirs[differs]).max(initial=0))
    scale = np.abs(ours[np.isfinite(ours)]).max(initial=1e-3)
    return largest, largest <= (0 if is_ids else TOLERANCE * scale)
