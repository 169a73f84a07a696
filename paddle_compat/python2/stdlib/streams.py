"""Modules that open files."""

from __future__ import annotations

import functools
import io
import sys
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime import strings
from paddle_compat.python2.runtime.files import File, binary_stream
from paddle_compat.python2.stdlib.wrapping import Names, binary_mode, giving_bytes


class BytesIO(File):
    def __init__(self, initial: Any = "") -> None:
        self._stream = io.BytesIO(strings.to_bytes(initial))

    def getvalue(self) -> Any:
        return strings.from_bytes(self._stream.getvalue())

    def reset(self) -> None:
        self._stream.seek(0)

    def truncate(self, size: int | None = None) -> None:
        self._stream.seek(min(self._stream.truncate(size), self._stream.tell()))

    @property
    def len(self) -> int:
        return len(self._stream.getvalue())

    buf = property(getvalue)


class StringIO(BytesIO):
    """Once it has been given a `unicode`, its value is one."""

    _holds_text = False

    def __init__(self, buf: Any = "") -> None:
        super().__init__()
        self.write(buf)
        self.reset()

    def write(self, data: Any) -> int:
        self._holds_text |= isinstance(data, str) and strings.is_text(data)
        return super().write(data if isinstance(data, str | bytes | bytearray) else str(data))

    def getvalue(self) -> Any:
        return strings.to_text(super().getvalue()) if self._holds_text else super().getvalue()


@adapts("StringIO")
def adapt_stringio(module: Any) -> Names:
    return {"StringIO": StringIO, "__all__": ["StringIO"]}


@adapts("cStringIO")
def adapt_cstringio(module: Any) -> Names:
    return {"StringIO": BytesIO, "__all__": ["StringIO"]}


@adapts("io")
def adapt_io(module: Any) -> Names:
    def buffered(raw: Any, *args: Any, **options: Any) -> Any:
        return raw if isinstance(raw, File) else File.around(raw)

    def text_wrapper(buffer: Any, *args: Any, **options: Any) -> Any:
        return io.TextIOWrapper(binary_stream(buffer), *args, **options)

    return {
        "BufferedReader": buffered,
        "BufferedWriter": buffered,
        "BytesIO": BytesIO,
        "TextIOWrapper": text_wrapper,
        "open": giving_bytes(io.open),
    }


@adapts("gzip")
def adapt_gzip(gzip: Any) -> Names:
    class GzipFile(File):
        def __init__(
            self,
            filename: Any = None,
            mode: str | None = None,
            compresslevel: int = 9,
            fileobj: Any = None,
            mtime: Any = None,
        ) -> None:
            mode = binary_mode(mode or getattr(fileobj, "mode", "r")).replace("+", "")
            self._stream = gzip.GzipFile(
                filename, mode, compresslevel, binary_stream(fileobj), mtime
            )

    return {"GzipFile": GzipFile, "open": GzipFile}


@adapts("bz2")
def adapt_bz2(bz2: Any) -> Names:
    def open_file(name: Any, mode: str = "r", buffering: int = 0, compresslevel: int = 9) -> Any:
        return File.around(bz2.BZ2File(name, binary_mode(mode), compresslevel=compresslevel))

    return {
        "BZ2File": open_file,
        "compress": lambda data, *level: strings.from_bytes(
            bz2.compress(strings.to_bytes(data), *level)
        ),
        "decompress": lambda data: strings.from_bytes(bz2.decompress(strings.to_bytes(data))),
    }


@adapts("tempfile")
def adapt_tempfile(tempfile: Any) -> Names:
    def opening(make: Any) -> Any:
        def call(mode: str = "w+b", bufsize: int = -1, *names: Any, **options: Any) -> Any:
            options.update(zip(("suffix", "prefix", "dir", "delete"), names, strict=False))
            return File.around(make(binary_mode(mode), **options))

        return call

    return {
        name: opening(getattr(tempfile, name)) for name in ("NamedTemporaryFile", "TemporaryFile")
    }


@adapts("fileinput")
def adapt_fileinput(fileinput: Any) -> Names:
    def start(*args: Any, **options: Any) -> Any:
        if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.encoding != "ascii":
            sys.stdin.reconfigure(encoding="ascii", errors="surrogateescape")
        return fileinput.input(*args, **options, encoding="ascii", errors="surrogateescape")

    return {"input": start}


@adapts("argparse")
def adapt_argparse(argparse: Any) -> Names:
    def file_type(mode: str = "r", bufsize: int = -1) -> Any:
        open_binary = argparse.FileType(binary_mode(mode))
        return lambda path: File.around(open_binary(path))

    class ArgumentParser(argparse.ArgumentParser):
        def __init__(self, *args: Any, version: str | None = None, **options: Any) -> None:
            super().__init__(*args, **options)
            if version is not None:
                self.add_argument("-v", "--version", action="version", version=version)

    return {"ArgumentParser": ArgumentParser, "FileType": file_type}


@adapts("logging")
def adapt_logging(logging: Any) -> Names:
    class FileHandler(logging.FileHandler):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options, errors="surrogateescape")

    configure = functools.partial(logging.basicConfig, errors="surrogateescape")
    return {"FileHandler": FileHandler, "basicConfig": configure, "warn": logging.warning}
