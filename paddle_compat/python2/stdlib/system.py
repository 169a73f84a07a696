"""Modules that talk to the operating system. Names and output come back as byte strings."""

from __future__ import annotations

import errno
import os
import subprocess
from collections.abc import Iterator, MutableMapping
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime.files import File, for_program
from paddle_compat.python2.runtime.ordering import iterable
from paddle_compat.python2.runtime.strings import is_text, to_byte_string, to_bytes
from paddle_compat.python2.stdlib.wrapping import (
    Function,
    Names,
    each,
    giving_bytes,
    on_bytes,
)


def _as_byte_strings(result: Any) -> Any:
    if isinstance(result, str):
        return to_byte_string(result)
    if isinstance(result, list):
        result[:] = map(_as_byte_strings, result)  # in place: `os.walk` reads it back
    elif isinstance(result, tuple):
        return tuple(map(_as_byte_strings, result))
    return map(_as_byte_strings, result) if isinstance(result, Iterator) else result


def _giving_names(function: Function) -> Function:
    def call(*args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        asks_for_text = bool(args) and isinstance(args[0], str) and is_text(args[0])
        return result if asks_for_text else _as_byte_strings(result)

    return call


class _Environment(MutableMapping[str, str]):
    def __getitem__(self, name: str) -> str:
        return to_byte_string(os.environ[name])

    def __setitem__(self, name: str, value: str) -> None:
        os.environ[name] = value

    def __delitem__(self, name: str) -> None:
        del os.environ[name]

    def __iter__(self) -> Iterator[str]:
        return iter(os.environ)

    def __len__(self) -> int:
        return len(os.environ)

    def copy(self) -> dict[str, str]:
        return dict(self)


class _Pipe(File):
    def __init__(self, command: str, mode: str = "r", bufsize: int = -1) -> None:
        end = "stdin" if mode.startswith("w") else "stdout"
        self._process = subprocess.Popen(command, shell=True, **{end: subprocess.PIPE})  # type: ignore[call-overload]
        self._stream = getattr(self._process, end)

    def close(self) -> int | None:
        self._stream.close()
        status: int = self._process.wait()
        return (status << 8 if status > 0 else -status) or None

    def __exit__(self, *error: object) -> None:
        self.close()


def _fdopen(descriptor: int, mode: str = "r", bufsize: int = -1) -> File:
    return File(descriptor, mode, bufsize)


@adapts("os")
def adapt_os(module: Any) -> Names:
    return dict(
        each(_giving_names, os, "getcwd getenv listdir readlink walk"),
        **each(on_bytes, os, "read urandom write"),
        environ=_Environment(),
        errno=errno,
        fdopen=_fdopen,
        getcwdu=os.getcwd,
        popen=_Pipe,
    )


@adapts("os.path")
def adapt_os_path(module: Any) -> Names:
    def walk(top: str, visit: Function, argument: Any) -> None:
        names = _as_byte_strings(os.listdir(top))
        visit(argument, top, names)
        for path in (os.path.join(top, name) for name in names):
            if os.path.isdir(path) and not os.path.islink(path):
                walk(path, visit, argument)

    return dict(each(_giving_names, os.path, "abspath expanduser expandvars realpath"), walk=walk)


@adapts("glob")
def adapt_glob(glob: Any) -> Names:
    return each(_giving_names, glob, "glob iglob")


class Popen:
    """Its pipes are Python 2 files, while the real object keeps the real ones."""

    def __init__(self, args: Any, bufsize: int = 0, *rest: Any, **options: Any) -> None:
        options.pop("universal_newlines", None)
        self._process = process = subprocess.Popen(args, -1, *rest, **options)
        for name in ("stdin", "stdout", "stderr"):
            pipe = getattr(process, name)
            setattr(self, name, pipe and File.around(pipe, flushes=bufsize in (0, 1)))

    def communicate(self, input: Any = None) -> Any:
        return for_program(self._process.communicate(to_bytes(input)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._process, name)


def _check_output(*args: Any, **options: Any) -> Any:
    options.pop("universal_newlines", None)
    try:
        return for_program(subprocess.check_output(*args, **options))
    except subprocess.CalledProcessError as error:
        error.output = for_program(error.output)
        raise


@adapts("subprocess")
def adapt_subprocess(module: Any) -> Names:
    return {"Popen": Popen, "check_output": _check_output}


@adapts("commands")
def adapt_commands(module: Any) -> Names:
    def getstatusoutput(command: str) -> tuple[int, str]:
        pipe = _Pipe(f"{{ {command}; }} 2>&1")
        output = "".join(pipe)
        return pipe.close() or 0, output.removesuffix("\n")

    names = {"getstatusoutput": getstatusoutput, "getoutput": lambda line: getstatusoutput(line)[1]}
    return {**names, "__all__": list(names)}


@adapts("urllib")
def adapt_urllib(module: Any) -> Names:
    from urllib import parse, request

    def unquote(string: str) -> Any:
        return for_program(parse.unquote_to_bytes(to_bytes(string)))

    def urlencode(query: Any, doseq: Any = False) -> str:
        pairs = [(key, query[key]) for key in iterable(query)] if type(query) is dict else query
        return parse.urlencode(pairs, doseq, errors="surrogateescape")

    def urlopen(url: Any, data: Any = None, *args: Any, **options: Any) -> Any:
        return File.around(request.urlopen(url, to_bytes(data), *args, **options))

    return dict(
        each(on_bytes, parse, "quote quote_plus"),
        **each(giving_bytes, request, "pathname2url url2pathname urlcleanup urlretrieve"),
        unquote=unquote,
        unquote_plus=lambda string: unquote(string.replace("+", " ")),
        urlencode=urlencode,
        urlopen=urlopen,
    )


@adapts("urllib2")
def adapt_urllib2(request: Any) -> Names:
    def make_request(url: str, data: Any = None, *args: Any, **options: Any) -> Any:
        return request.Request(url, to_bytes(data), *args, **options)

    return dict(adapt_urllib(request), Request=make_request)
