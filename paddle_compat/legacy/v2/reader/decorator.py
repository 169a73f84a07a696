"""Functions from readers to readers, and `pipe_reader`."""

from __future__ import annotations

import gzip
import subprocess
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from paddle_compat.feeding import decorators
from paddle_compat.feeding.decorators import *  # noqa: F403
from paddle_compat.legacy.v2._archives import for_program
from paddle_compat.python2.runtime.strings import to_bytes

__all__ = ["pipe_reader"]
__all__ += decorators.__all__


def pipe_reader(
    left_cmd: str,
    parser: Callable[[Any], Iterable[Any]],
    bufsize: int = 8192,
    file_type: str = "plain",
    cut_lines: bool = True,
    line_break: str = "\n",
) -> decorators.Reader:
    """What `parser` makes of the output of a command, which runs once a pass and without a shell.

    `parser` gets a list of lines, or without `cut_lines` a piece of the output. They are `bytes`
    to a Python 3 program.
    """
    if not isinstance(left_cmd, str) or not callable(parser):
        raise TypeError("pipe_reader takes a command as a string, and a function")
    if file_type not in ("plain", "gzip"):
        raise TypeError(f"file_type must be 'plain' or 'gzip', not {file_type!r}")

    def parsed(stream: Any) -> Iterator[Any]:
        rest = b""
        while piece := stream.read(bufsize):
            if cut_lines:
                *lines, rest = (rest + piece).split(to_bytes(line_break))
            yield from parser(list(map(for_program, lines)) if cut_lines else for_program(piece))
        yield from parser([for_program(rest)]) if rest else ()

    def read() -> Iterator[Any]:
        with subprocess.Popen(left_cmd.split(), stdout=subprocess.PIPE) as process:
            output: Any = process.stdout
            try:
                yield from parsed(gzip.GzipFile(fileobj=output) if file_type == "gzip" else output)
            except BaseException:  # also when the pass is left early
                process.kill()
                raise
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, left_cmd)

    return read
