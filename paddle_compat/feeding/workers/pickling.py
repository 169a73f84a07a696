"""Pickles for a worker: lambdas, closures, and whatever comes from a module it cannot import."""

from __future__ import annotations

import io
import mmap
import os
import pickle
import sys
import types
from typing import Any

import cloudpickle
import numpy as np

_importable: dict[str, bool] = {"__main__": True}  # cloudpickle sees to `__main__` itself


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sent_by_value: list[types.ModuleType] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, memoryview):  # cloudpickle would forget its shape and item type
            return memoryview, (np.array(value),)
        if _is_file_mapping(value):  # the worker maps the file too, and gets no copy of it
            order = "F" if value.flags.fnc else "C"
            place = value.filename, value.dtype, "c", value.offset, value.shape, order
            return np.memmap, place
        if _is_part_of_tensor(value):  # PyTorch would send all that it is a view of
            return value.clone().__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if isinstance(value, types.ModuleType):
            self._consider(value.__name__)
        elif isinstance(value, type | types.FunctionType):
            self._consider(value.__module__)
        return super().reducer_override(value)

    def _consider(self, name: str) -> None:
        module = sys.modules.get(name)
        if module is None or _can_import(name):
            return
        if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.sent_by_value.append(module)


def _is_file_mapping(value: Any) -> bool:
    is_whole = type(value) is np.memmap and isinstance(value.base, mmap.mmap)
    return is_whole and value.mode == "r" and os.path.isfile(value.filename or "")


def _is_part_of_tensor(value: Any) -> bool:
    torch: Any = sys.modules.get("torch")
    if type(value) is not getattr(torch, "Tensor", None) or value.layout != torch.strided:
        return False
    return not value.requires_grad and value.nbytes < value.untyped_storage().nbytes()


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(value)
    finally:
        for module in pickler.sent_by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def dumps_error(error: Exception) -> bytes:
    """Pickle would call the class with `args`, which a constructor of its own may not take."""
    kind = type(error)
    has_constructor = isinstance(kind.__init__, types.FunctionType)
    if has_constructor and kind.__reduce__ is BaseException.__reduce__:
        return dumps(_Unconstructed(error))
    return dumps(error)


class _Unconstructed:
    """Loads as the exception, without a call of its `__init__`."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _new_error, (type(self._error), self._error.args), vars(self._error)


def _new_error(kind: type[Exception], args: tuple[Any, ...]) -> Exception:
    return kind.__new__(kind, *args)


def _can_import(name: str) -> bool:
    """False for a module that was loaded from its path, as test runners and plugins are."""
    if name not in _importable:
        top = name.partition(".")[0]
        finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)
        loaded_from = getattr(sys.modules.get(top), "__file__", None)
        is_other_file = spec and spec.has_location and loaded_from not in (None, spec.origin)
        _importable[name] = spec is not None and not is_other_file
    return _importable[name]
