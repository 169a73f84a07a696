"""The one way in which pickles are loaded: as data only, from Python 2 or 3.

A list of allowed names is not enough. `numpy.ndarray` builds object arrays from raw pointers, a
dtype's state can lie about its layout, and CPython's own unpickler allocates whatever a length or
a memo index claims. So the pure-Python unpickler is used, and no real callable is handed to it.
"""

from __future__ import annotations

import io
import math
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from paddle_compat.datasets import listing
from paddle_compat.datasets.source import (
    PIECE_BYTES,
    ZIP_SIGNATURES,
    FormatError,
    PathLike,
    Source,
    Stream,
)

MAX_PICKLE_BYTES = 1 << 32
MAX_STEPS = 20_000_000
MAX_KEY_SIZE = 100
_DTYPE_CODE = re.compile(r"[<>|=]?[biufcSUO]\d{0,7}")


class UnpickleError(FormatError):
    """A pickle is missing or damaged, or holds something other than plain data."""


def load_pickle(path: PathLike | Source) -> Any:
    """The plain containers and arrays in a pickle. Python 2 strings come back as Latin-1 text."""
    source = Source.of(path)
    if source.member is None and source.head(unzip=False).startswith(ZIP_SIGNATURES):
        source = next((one for one in listing.members(source) if one.member == "data"), source)
    with source.open() as stream:
        reader = _Reader(stream)
        try:
            content = _Unpickler(reader).load()
        except FormatError:
            raise
        except Exception as error:  # A damaged pickle can fail in any way at all.
            problem = "truncated" if isinstance(error, EOFError) else "cannot load the pickle"
            cause = f"unknown opcode {error}" if isinstance(error, KeyError) else str(error)
            raise UnpickleError(
                f"{source.name}, byte {reader.position}: {problem}: {cause[:200]}"
            ) from None
        stream.read(1)  # At its end, a compressed file has its checksum verified.
        return content


def has_pickle_signature(head: bytes) -> bool:
    """Protocol 2 and later say so. Earlier ones open a container, and then memoise it."""
    return re.match(rb"\x80[\x02-\x05]|\(*(\([dl]p\d+\r?\n|[}\]]q|cnumpy\.)", head) is not None


class _Reader:
    def __init__(self, stream: Stream) -> None:
        self._file = io.BufferedReader(stream, 1 << 16)
        self.position = 0

    def read(self, count: int) -> bytes:
        self._check_room(count)
        content = self._file.read(min(count, PIECE_BYTES))
        if count > PIECE_BYTES:
            pieces = [content]
            for start in range(PIECE_BYTES, count, PIECE_BYTES):
                if pieces[-1]:
                    pieces.append(self._file.read(min(count - start, PIECE_BYTES)))
            content = b"".join(pieces)
        self.position += len(content)
        if len(content) < count:
            raise EOFError(f"expected {count} more bytes, found {len(content)}")
        return content

    def readline(self) -> bytes:
        line = self._file.readline(MAX_PICKLE_BYTES - self.position)
        self.position += len(line)
        if not line.endswith(b"\n"):
            self._check_room(1)
            raise EOFError("the file ends inside a line")
        return line

    def _check_room(self, count: int) -> None:
        if not 0 <= count <= MAX_PICKLE_BYTES - self.position:
            raise ValueError(f"it declares more than the limit of {MAX_PICKLE_BYTES} bytes")


class _Steps(dict[int, Callable[[Any], None]]):
    """The table of opcodes, counting its look-ups: a small gzip can hold billions of them."""

    count = 0

    def __getitem__(self, opcode: int) -> Callable[[Any], None]:
        self.count += 1
        if self.count > MAX_STEPS:
            raise ValueError(f"it holds more than {MAX_STEPS} objects; store them as arrays")
        return super().__getitem__(opcode)


class _Name:
    """Stands for a global. It is not callable: only `_Unpickler._reduce` acts on it."""

    def __init__(self, name: str) -> None:
        self.name = name


class _Unpickler(pickle._Unpickler):
    _CONTAINERS: ClassVar[dict[str, Any]] = {
        "OrderedDict": OrderedDict,
        "dict": dict,
        "frozenset": frozenset,
        "list": list,
        "set": set,
        "tuple": tuple,
    }
    _GLOBALS = re.compile(
        r"(builtins|__builtin__)\.(dict|list|tuple|set|frozenset|bytes|bytearray)"
        r"|collections\.OrderedDict|_codecs\.encode|numpy\.(ndarray|dtype)"
        r"|numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)"
    )
    # What the base class sets while it loads.
    stack: list[Any]
    metastack: list[list[Any]]
    read: Callable[[int], bytes]
    pop_mark: Callable[[], list[Any]]

    def __init__(self, reader: _Reader) -> None:
        super().__init__(reader, encoding="latin1")  # type: ignore[arg-type]
        self._reader = reader
        self._made_bytes = 0
        self._awaiting_state: dict[int, Any] = {}
        steps = _Steps(pickle._Unpickler.dispatch)
        for opcodes, step in [
            (pickle.REDUCE, _Unpickler._reduce),
            (pickle.BUILD, _Unpickler._build),
            (pickle.BYTEARRAY8, _Unpickler._bytearray),
            (pickle.SETITEM, _Unpickler._set_item),
            (pickle.SETITEMS, _Unpickler._set_items),
            (pickle.DICT, _Unpickler._new_dict),
            (pickle.ADDITEMS, _Unpickler._add_items),
            (pickle.FROZENSET, _Unpickler._new_frozenset),
            (pickle.INST + pickle.OBJ + pickle.NEWOBJ + pickle.NEWOBJ_EX, _Unpickler._refuse),
            (pickle.EXT1 + pickle.EXT2 + pickle.EXT4, _Unpickler._refuse),
        ]:
            steps.update(dict.fromkeys(opcodes, step))
        self.dispatch = steps  # type: ignore[misc]

    def find_class(self, module: str, name: str) -> Any:
        if not self._GLOBALS.fullmatch(f"{module}.{name}"):
            raise ValueError(f"it refers to {module}.{name}; only plain data is allowed")
        return _Name(name)

    def _refuse(self) -> None:
        raise ValueError("it creates an object; only plain data is allowed")

    def _bytearray(self) -> None:
        self.stack.append(bytearray(self.read(int.from_bytes(self.read(8), "little"))))

    def _set_item(self) -> None:
        value, key = self.stack.pop(), self.stack.pop()
        self._store([key, value])

    def _set_items(self) -> None:
        self._store(self.pop_mark())

    def _new_dict(self) -> None:
        items = self.pop_mark()
        self.stack.append({})
        self._store(items)

    def _store(self, items: list[Any]) -> None:
        if not isinstance(self.stack[-1], dict):
            raise ValueError("it sets an item of something that is not a dict")
        self.stack[-1].update(zip(_keys(items[::2]), items[1::2], strict=True))

    def _add_items(self) -> None:
        items = _keys(self.pop_mark())
        set.update(self.stack[-1], items)

    def _new_frozenset(self) -> None:
        items = _keys(self.pop_mark())
        self.stack.append(frozenset(items))

    def _reduce(self) -> None:
        arguments, function = self.stack.pop(), self.stack.pop()
        if not isinstance(function, _Name) or not isinstance(arguments, tuple):
            self._refuse()
        if function.name in self._CONTAINERS:
            self.stack.append(self._make_container(function.name, *arguments))
        else:
            self.stack.append(self._make(function.name, arguments))

    def _make_container(self, name: str, items: Any = ()) -> Any:
        if not isinstance(items, list | tuple):
            self._refuse()
        self._spend(len(items))
        if name in ("set", "frozenset"):
            _keys(items)
        elif name in ("dict", "OrderedDict"):
            _keys([key for key, _ in items])
        return self._CONTAINERS[name](items)

    def _make(self, name: str, arguments: tuple[Any, ...]) -> Any:
        made: Any
        match name, arguments:
            case (("bytes" | "bytearray"), ()):
                return b"" if name == "bytes" else bytearray()
            case "encode", (str(text), "latin1" | "latin-1"):
                return self._bytes(text)
            case "bytearray", (content,) | (content, "latin1" | "latin-1"):
                return bytearray(self._bytes(content))
            case "scalar", (np.dtype() as dtype, content) if not dtype.hasobject:
                raw = self._bytes(content)
                return np.frombuffer(raw, dtype).reshape(())[()] if raw else dtype.type()
            case "_frombuffer", (content, np.dtype() as dtype, tuple(shape), str(order), *axes):
                array = np.frombuffer(self._bytes(content), dtype).copy()
                if axes:
                    return array.reshape(shape).transpose(*axes)
                return array.reshape(shape, order="F" if order == "F" else "C")
            case "dtype", (str(code), *_) if _DTYPE_CODE.fullmatch(code):
                made = np.dtype("O" if "O" in code else code, copy=True)
            case "_reconstruct", (_Name(name="ndarray"), *_):
                made = np.empty(0, np.int8)
            case _:
                raise ValueError(f"it calls {name} in a way that plain data does not")
        self._awaiting_state[id(made)] = made
        return made

    def _build(self) -> None:
        state = self.stack.pop()
        target = self._awaiting_state.pop(id(self.stack[-1]), None)
        match target, state:
            case np.dtype(), (int(), "<" | ">" | "|" | "=" as byte_order, None, None, None, *_):
                # Only the byte order is believed. The rest follows from the type's code.
                _set_state(target, target.newbyteorder(byte_order).__reduce__()[2])
            case np.ndarray(), (*_, tuple(shape), np.dtype() as dtype, fortran_order, content):
                self._awaiting_state.pop(id(dtype), None)
                content = self._array_content(shape, dtype, content)
                _set_state(target, (1, shape, dtype, bool(fortran_order), content))
            case _:
                raise ValueError("it sets the state of something other than a plain array")

    def _array_content(self, shape: tuple[Any, ...], dtype: np.dtype, content: Any) -> Any:
        if len(shape) > 32 or not all(type(side) is int and 0 <= side < 2**63 for side in shape):
            raise ValueError("an array has an impossible shape")
        expected = math.prod(shape)
        if dtype.hasobject:
            content = self._make_container("list", content)
        else:
            content, expected = self._bytes(content), expected * dtype.itemsize
        if len(content) != expected or not dtype.itemsize:
            raise ValueError(
                f"an array of shape {shape} and type {dtype} needs {expected} bytes, "
                f"but has {len(content)}"
            )
        return content

    def _bytes(self, content: Any) -> bytes:
        if not isinstance(content, str | bytes | bytearray):
            raise ValueError(f"expected bytes, found {type(content).__name__}")
        self._spend(len(content))
        return content.encode("latin1") if isinstance(content, str) else bytes(content)

    def _spend(self, count: int) -> None:
        # One string, named again and again through the memo, could fill any memory.
        self._made_bytes += count
        if self._made_bytes > 4 * self._reader.position + (1 << 20):
            raise ValueError("it builds far more data than it holds")


def _keys(keys: Any) -> Any:
    """Hashing a deeply nested tuple overflows the C stack, and a widely shared one never ends."""
    for key in keys:
        pending, size = [key], 0
        while pending:
            if isinstance(part := pending.pop(), tuple | frozenset):
                size += len(part)
                if size > MAX_KEY_SIZE:
                    raise ValueError(f"a key has more than {MAX_KEY_SIZE} parts")
                pending.extend(part)
    return keys


def _set_state(target: Any, state: Any) -> None:
    # In place, because the memo and the containers built so far already refer to `target`.
    target.__setstate__(state)
