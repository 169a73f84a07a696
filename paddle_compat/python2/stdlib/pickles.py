"""`pickle` and `cPickle`, which load an old pickle's strings as byte strings."""

from __future__ import annotations

import copyreg
import functools
import io
import pickle
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime.files import binary_stream
from paddle_compat.python2.runtime.sets import FrozenSet, Set
from paddle_compat.python2.runtime.strings import from_bytes, to_bytes
from paddle_compat.python2.stdlib.wrapping import Names

_BYTE_STRINGS: dict[str, Any] = {"encoding": "ascii", "errors": "surrogateescape"}
_NEWEST_PROTOCOL = 2
_SETS = {("__builtin__", "set"): Set, ("__builtin__", "frozenset"): FrozenSet}


class _HoldsBinaryState(Exception):
    """Some objects keep raw memory in a string, and have to get it back as `bytes`."""


class _QuickUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] in ("numpy", "datetime", "array"):
            raise _HoldsBinaryState
        return _SETS.get((module, name)) or super().find_class(module, name)


class _CarefulUnpickler(pickle._Unpickler):
    """The one written in Python, whose steps can be changed."""

    stack: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("numpy.core") and hasattr(np, "_core"):
            module = module.replace(".core", "._core", 1)
        return _SETS.get((module, name)) or super().find_class(module, name)

    def load_reduce(self) -> None:
        function, arguments = self.stack[-2:]
        home = str(getattr(function, "__module__", "")).partition(".")[0]
        if home in ("datetime", "array") or (home == "numpy" and function.__name__ == "scalar"):
            first = 1 if home == "array" else 0
            self.stack[-1] = (*arguments[:first], *map(to_bytes, arguments[first:]))
        super().load_reduce()  # type: ignore[misc]

    def load_build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, np.ndarray) and isinstance(state, tuple):
            self.stack[-1] = tuple(map(to_bytes, state))
        super().load_build()  # type: ignore[misc]

    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = {
        **pickle._Unpickler.dispatch,
        pickle.REDUCE[0]: load_reduce,
        pickle.BUILD[0]: load_build,
    }


def load(file: Any) -> Any:
    stream = binary_stream(file)
    if getattr(stream, "seekable", bool)():
        start = stream.tell()
        try:
            return _QuickUnpickler(stream, **_BYTE_STRINGS).load()
        except _HoldsBinaryState:
            stream.seek(start)
    return _CarefulUnpickler(stream, **_BYTE_STRINGS).load()


def loads(data: Any) -> Any:
    return load(io.BytesIO(to_bytes(data)))


def dump(obj: Any, file: Any, protocol: int | None = None) -> None:
    protocol = _NEWEST_PROTOCOL if protocol is not None and protocol < 0 else int(protocol or 0)
    pickler = pickle.Pickler(binary_stream(file), protocol)
    plain_sets = {  # so that any Python can load them
        Set: lambda items: (set, (list(items),)),
        FrozenSet: lambda items: (frozenset, (list(items),)),
    }
    pickler.dispatch_table = copyreg.dispatch_table | plain_sets  # type: ignore[misc,operator]
    pickler.dump(obj)


def dumps(obj: Any, protocol: int | None = None) -> Any:
    stream = io.BytesIO()
    dump(obj, stream, protocol)
    return from_bytes(stream.getvalue())


class Pickler:
    def __init__(self, file: Any, protocol: int | None = None) -> None:
        self.dump = functools.partial(dump, file=file, protocol=protocol)


class Unpickler:
    def __init__(self, file: Any) -> None:
        self.load = functools.partial(load, file)


@adapts("pickle", "cPickle")
def adapt_pickle(module: Any) -> Names:
    functions = (load, loads, dump, dumps, Pickler, Unpickler)
    return {"HIGHEST_PROTOCOL": _NEWEST_PROTOCOL} | {item.__name__: item for item in functions}
