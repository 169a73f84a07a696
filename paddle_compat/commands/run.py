"""`paddle-compat run`: runs a legacy program, a Python 2 script or a shell script."""

from __future__ import annotations

import io
import os
import re
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from paddle_compat.legacy import launch, shell
from paddle_compat.python2 import program

USAGE = """\
usage: paddle-compat run [--cpu] [--python3] [-u] (SCRIPT | -m MODULE | -c SOURCE | -) [ARGUMENTS]
       paddle-compat run [--cpu] [--python3] COMMAND [ARGUMENTS]

Runs a Python 2 script and the modules beside it, unchanged; `paddle` means the 0.11 interface.
SCRIPT may be a shell script: its `paddle train`, `paddle_trainer` and `python` lead here.
So do those of a COMMAND, such as `python train.py`, `sh train.sh`, `paddle train` or `make`.

  --cpu      use the CPU wherever the program asks for a GPU (PADDLE_COMPAT_DEVICE=cpu)
  --python3  run Python files as they are, with no translation
  -u         do not buffer the output"""

# Options of Python 2 that change no result here.
_IGNORED_LETTERS = "BEORdsStv3"


@dataclass
class _Request:
    translate: bool = True
    as_python: bool = False  # called as `python`, from a script
    unbuffered: bool = False
    ignores_warnings: bool = False
    kind: str = "script"  # or "-m", "-c", "--help", "--version"
    words: list[str] = field(default_factory=list)


def _parse(request: _Request) -> None:
    """Takes the options off the front of its words."""
    words = request.words
    while request.kind == "script" and words and words[0].startswith("-") and words[0] != "-":
        option = words.pop(0)
        if option == "--":
            break
        if option == "--python3":
            request.translate = False
        elif option == "--cpu":
            os.environ["PADDLE_COMPAT_DEVICE"] = "cpu"  # also for all that the program starts
        elif option == "--as-python":
            request.as_python = True
        elif option in ("-h", "--help", "-V", "--version"):
            request.kind = "--help" if "h" in option else "--version"
        elif option[1] in "cmW":
            words[:0] = [option[2:]] if option[2:] else []
            if not words:
                raise ValueError(f"{option} needs an argument")
            if option[1] == "W":
                request.ignores_warnings |= words.pop(0).startswith("i")
            else:
                request.kind = option[:2]
        elif option[1] in "u" + _IGNORED_LETTERS:
            request.unbuffered |= option[1] == "u"
            words[:0] = ["-" + option[2:]] if option[2:] else []
        else:
            raise ValueError(f"unknown option {option}")
    if request.kind != "script" or request.as_python or not words:
        return
    if re.match(r"[A-Za-z_]\w*=", words[0]) and not os.path.exists(words[0]):
        name, _, value = words.pop(0).partition("=")  # as in `A=1 python train.py`
        os.environ[name] = value
        _parse(request)
    elif _is_python(words[0]):
        request.as_python = True
        request.translate &= not os.path.basename(words.pop(0)).startswith("python3")
        _parse(request)


def _is_script(word: str) -> bool:
    if os.path.isdir(word):
        return os.path.exists(os.path.join(word, "__main__.py"))
    if not os.path.isfile(word):
        return os.path.exists(word)  # a pipe
    with open(word, "rb") as file:
        return file.read(4) != b"\x7fELF"


def _is_python(word: str) -> bool:
    """Also `/usr/bin/python2`, whether or not there is one."""
    is_named_so = re.fullmatch(r"python([23](\.\d+)?)?", os.path.basename(word))
    return bool(is_named_so) and (os.sep in word or not _is_script(word))


def _is_python_script(word: str) -> bool:
    return _is_script(word) and not shell.is_shell_script(Path(word))


def _hand_to_the_shell(words: list[str], translate: bool) -> NoReturn:
    shell.put_commands_on_path(translate)
    if words[0] in ("source", ".") and len(words) > 1 and not _is_script(words[0]):
        words = ["sh", *words[1:]]
    if _is_script(words[0]):
        shell.run_shell_script(words[0], words[1:])
    if count := shell.words_before_script(words):
        shell.run_shell_script(words[count], words[count + 1 :], words[:count])
    shell.run_command(words)


def _script_path(path: str) -> str:
    path = os.path.join(path, "__main__.py") if os.path.isdir(path) else path
    if not os.path.exists(path):
        raise FileNotFoundError(f"there is no script {path!r}")
    return path


def _start(request: _Request, folder: str, argv: list[str]) -> None:
    launch.start([folder], request.translate)
    shell.put_commands_on_path(request.translate)
    sys.argv = argv
    if request.unbuffered and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    if request.ignores_warnings:
        warnings.simplefilter("ignore")


def main(argv: list[str]) -> int:
    request = _Request(words=list(argv))
    _parse(request)
    if request.kind == "--version":
        print("Python", "2.7.18" if request.translate else sys.version.split()[0], file=sys.stderr)
        return 0
    if request.kind == "--help":
        print(USAGE)
        return 0
    if not request.words and not request.as_python:
        print(USAGE, file=sys.stderr)
        return 2
    target, *arguments = request.words or ["-"]
    if request.as_python and (last := [target, *arguments][-1]).endswith("\r"):
        raise ValueError(f"python was given {last!r}: its script has Windows line ends (CRLF)")
    if request.kind == "script" and target != "-":
        if not request.as_python and not _is_python_script(target):
            _hand_to_the_shell(request.words, request.translate)
        path = _script_path(target)
        _start(request, os.path.dirname(os.path.realpath(path)), [target, *arguments])
        return program.run_script(path)
    _start(request, os.getcwd(), ["-" if target == "-" else request.kind, *arguments])
    if request.kind == "-m":
        return program.run_module(target)
    if request.kind == "-c":
        return program.run_source(os.fsencode(target), "<string>")
    return program.run_source(sys.stdin.buffer.read(), "<stdin>")
