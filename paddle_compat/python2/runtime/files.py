"""Files whose contents are byte strings to a Python 2 program, and `bytes` to the libraries."""

from __future__ import annotations

import io
import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.runtime.strings import from_bytes, to_bytes


class _UniversalNewlines(io.RawIOBase):
    """What mode "U" reads."""

    def __init__(self, stream: Any) -> None:
        self._text = io.TextIOWrapper(stream, "latin-1")
        self.name = stream.name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer)).encode("latin-1")
        buffer[: len(data)] = data
        return len(data)

    def seekable(self) -> bool:
        return self._text.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._text.seek(offset, whence)

    def close(self) -> None:
        self._text.close()
        super().close()


class File:
    """Python 2's `file`, around a binary stream.

    A program hands its files to `tarfile`, PIL or `np.load` whatever their mode, and those need
    `bytes`. So `read` and `readline` answer in the terms of whoever called them.
    """

    softspace = False
    _stream: Any = None
    _flushes = False

    def __init__(self, name: Any, mode: str = "r", buffering: int = -1) -> None:
        access = "r" if mode[:1] == "U" else mode[:1]
        if access not in ("r", "w", "a"):
            raise ValueError(f"mode string must begin with 'r', 'w', 'a' or 'U', not {mode!r}")
        self._stream = open(name, access + ("+b" if "+" in mode else "b"))  # noqa: SIM115
        if "U" in mode:
            self._stream = io.BufferedReader(_UniversalNewlines(self._stream))
        self._flushes = buffering in (0, 1)

    @classmethod
    def around(cls, stream: Any, flushes: bool = False) -> Any:
        self = cls.__new__(cls)
        self._stream, self._flushes = stream, flushes
        return self

    def read(self, size: int | None = -1) -> Any:
        data = self._stream.read(size)
        return from_bytes(data) if is_translated(sys._getframe(1).f_code) else data

    def readline(self, size: int = -1) -> Any:
        data = self._stream.readline(size)
        return from_bytes(data) if is_translated(sys._getframe(1).f_code) else data

    def readlines(self, hint: int = -1) -> list[str]:
        return list(map(from_bytes, self._stream.readlines(hint)))

    def __iter__(self) -> Iterator[str]:
        lines = iter(self._stream.readline, b"")
        return map(str, lines, itertools.repeat("ascii"), itertools.repeat("surrogateescape"))

    def __next__(self) -> str:
        return next(iter(self))

    def xreadlines(self) -> File:
        return self

    def write(self, data: Any) -> int:
        self.softspace = False
        count: int = self._stream.write(to_bytes(data))
        if self._flushes:
            self._stream.flush()
        return count

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    def __enter__(self) -> File:
        self._stream.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._stream.__exit__(*error)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __repr__(self) -> str:
        return f"<file {getattr(self._stream, 'name', self._stream)!r}>"


def binary_stream(file: Any) -> Any:
    """The stream of `bytes` under `file`."""
    if isinstance(file, File):
        return file._stream
    if isinstance(file, io.TextIOWrapper):
        file.flush()
        return file.buffer
    return file


def for_program(result: Any) -> Any:
    """What a Python 3 library returned, in the program's terms."""
    if isinstance(result, io.BufferedIOBase | io.RawIOBase):
        return File.around(result)
    if type(result) in (tuple, list) and any(isinstance(item, bytes) for item in result):
        return type(result)(map(from_bytes, result))
    return from_bytes(result)


class _StandardStream(io.TextIOWrapper):
    softspace = False

    def write(self, data: Any) -> int:
        self.softspace = False
        return super().write(from_bytes(data))

    def writelines(self, lines: Iterable[Any]) -> None:
        self.write("".join(map(from_bytes, lines)))


def open_standard_streams() -> None:
    """Lets `sys.stdout` and `sys.stderr` take byte strings."""
    for name in ("stdout", "stderr"):
        old = getattr(sys, name)
        if type(old) is io.TextIOWrapper and old is getattr(sys, f"__{name}__"):
            old.flush()
            new = _StandardStream(
                old.buffer,
                "utf-8",
                "surrogateescape",
                line_buffering=old.line_buffering,
                write_through=True,  # the old one may still be written to
            )
            new.mode = "w"  # type: ignore[misc]
            setattr(sys, name, new)
