"""Runs shell scripts, with `paddle` and `python` leading to this package."""

from __future__ import annotations

import atexit
import codecs
import functools
import hashlib
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from paddle_compat.base import cache
from paddle_compat.legacy.version import full_version

_SHEBANG = re.compile(rb"#!\s*(?:\S*/env\s+)?(?:\S*/)?((?:ba|da|k|z)?sh)\b([^\r\n]*)")
_LEGACY_COMMAND = re.compile(
    rb"^\s*(paddle (train|version)|paddle_trainer |python2? \S|set -e)", re.M
)

_SCRIPT_CALL = re.compile(  # It gives the end of the path, after any variable.
    rb"""(?: ^ | [;&|(] | \b(?:then|do|nohup) ) [ \t]*
        (?: (?: source | \. | (?:ba)?sh ) [ \t] [^#;&|]{0,256}?
          | (?: "?\$\{?\w+\}?"? (?=/) )? )
        ( [-\w./]{1,256} \.sh ) \b""",
    re.VERBOSE,
)
_SHELL_NAME = re.compile(r"(ba|da|k|z)?sh")
_SHELL_OPTION = re.compile(r"[-+][abefhlmnpuvxBEHPT]*o?|--\w*|pipefail|errexit|nounset|xtrace")
_WRAPPERS = ("env", "nice", "nohup", "setsid", "stdbuf", "taskset", "time", "timeout")
_LONGEST_SCRIPT = 1 << 17  # Linux's limit for one argument

# A file, not `-m`, which would put the program's folder before the standard library.
_LAUNCHER = "import sys\nfrom paddle_compat.cli import main\n\nsys.exit(main())\n"
_PADDLE = """\
command=$1
[ $# -gt 0 ] && shift
case "$command" in
  train) exec {launch} train {option} "$@" ;;
  dump_config) exec {launch} run {option} -m paddle.utils.dump_config "$@" ;;
  make_diagram) exec {launch} run {option} -m paddle.utils.make_model_diagram "$@" ;;
  merge_model) exec {launch} run {option} -m paddle.utils.merge_model "$@" ;;
  usage) exit 0 ;;
  version) echo "PaddlePaddle {version}, as reproduced by paddle-compat" ;;
  "" | -h | --help)
    echo "usage: paddle (train | dump_config | merge_model | make_diagram | version) [ARGUMENTS]" ;;
  *) echo "paddle-compat: 'paddle $command' is not supported" >&2; exit 1 ;;
esac"""
# Many scripts pick the best pass of a log this way. Until grep 2.25, each match ended a line.
_GREP = r"""PATH=$PATH:
PATH=${PATH#*"${0%/*}":}
case "$1 $2" in
  "-Pzo "*pass-*) grep "$@" | tr '\0' '\n' ;;
  *) exec grep "$@" ;;
esac"""


def _commands(folder: Path, translate: bool) -> dict[str, str]:
    python = [sys.executable, "-b"] if translate else [sys.executable]
    launch = shlex.join([*python, str(folder / "launch.py")])
    option = "" if translate else "--python3"
    bodies = {
        "paddle": _PADDLE.format(launch=launch, option=option, version=full_version),
        "paddle_trainer": f'exec {launch} train {option} "$@"',
        "paddle_merge_model": f'exec {launch} run {option} -m paddle.utils.merge_model "$@"',
        "paddle-compat": f'exec {launch} "$@"',
        "grep": _GREP,
    }
    for name in ("python", "python2", "python2.7"):
        # The second is what `#!/usr/bin/env python` asks for in a file from Windows.
        bodies[name] = bodies[f"{name}\r"] = f'exec {launch} run {option} --as-python "$@"'
    scripts = {name: f"#!/bin/sh\n{body}\n" for name, body in bodies.items()}
    return {"launch.py": _LAUNCHER, **scripts}


def _fill(folder: Path, translate: bool) -> Path:
    for name, text in _commands(folder, translate).items():
        if not (folder / name).exists():
            cache.store(folder / name, os.fsencode(text), mode=0o700)
    if not os.access(folder / "python", os.X_OK):
        raise PermissionError(f"cannot run programs in {folder}")
    return folder


@functools.cache
def commands_folder(translate: bool) -> Path:
    """A folder that holds the legacy commands. It is kept, since jobs may outlive their script."""
    contents = repr(_commands(Path(), translate)).encode()
    try:
        return _fill(
            cache.cache_folder() / "commands" / hashlib.sha256(contents).hexdigest()[:16], translate
        )
    except OSError:
        folder = tempfile.mkdtemp(prefix="paddle-compat-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return _fill(Path(folder), translate)


def put_commands_on_path(translate: bool) -> None:
    folders = [
        str(commands_folder(translate)),
        *os.environ.get("PATH", os.defpath).split(os.pathsep),
    ]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    os.environ.setdefault("PYTHONHASHSEED", "0")


def is_shell_script(path: Path) -> bool:
    if path.suffix in (".py", ".py2") or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_LONGEST_SCRIPT).removeprefix(codecs.BOM_UTF8)
    if start.startswith(b"#!"):
        return _SHEBANG.match(start) is not None
    is_text = b"\0" not in start
    return path.suffix in (".sh", ".bash") or (is_text and bool(_LEGACY_COMMAND.search(start)))


def saved_on_windows(text: bytes) -> bool:
    """A shell would take the byte order mark and each carriage return for a part of a word."""
    return with_unix_lines(text) != text


def with_unix_lines(text: bytes) -> bytes:
    """A carriage return within a line stays, unless the text has no other line ends."""
    text = text.removeprefix(codecs.BOM_UTF8)
    return (
        re.sub(rb"(?<!\r)\r+(\n|$)", rb"\1", text) if b"\n" in text else text.replace(b"\r", b"\n")
    )


def has_subcommand(name: str) -> bool:
    return f"\n  {name})" in _PADDLE


def scripts_called(path: Path) -> Iterator[tuple[int, Path]]:
    """The scripts that it runs or sources, with the lines, as far as its text tells."""
    for number, line in enumerate(with_unix_lines(path.read_bytes()).split(b"\n"), start=1):
        for name in map(os.fsdecode, _SCRIPT_CALL.findall(line) if b".sh" in line else ()):
            places = {Path(name).resolve(), (path.parent / name.lstrip("/")).resolve()}
            yield from ((number, place) for place in places if os.path.isfile(place))


def _all_scripts_called(path: Path, seen: set[Path]) -> Iterator[Path]:
    for _, called in scripts_called(path):
        if called not in seen:
            seen.add(called)
            yield called
            yield from _all_scripts_called(called, seen)


def _script_arguments(path: str) -> list[str]:
    """What makes a shell run the script. One from Windows is mended in memory."""
    for called in _all_scripts_called(Path(path), {Path(path).resolve()}):
        if saved_on_windows(called.read_bytes()):
            raise ValueError(
                f"{path} calls a script with Windows line ends (CRLF) or a byte order mark, which "
                f"a shell takes for a part of its words. Run: dos2unix {shlex.quote(str(called))}"
            )
    text = Path(path).read_bytes()
    if not saved_on_windows(text):
        return [path]
    if len(text) >= _LONGEST_SCRIPT:
        raise ValueError(f"{path} has Windows line ends (CRLF). Run: dos2unix {shlex.quote(path)}")
    text = with_unix_lines(text)
    # With `-c` only `$0` has the script's name.
    return ["-c", os.fsdecode(re.sub(rb"(\$\{?)BASH_SOURCE\b(\[0\])?", rb"\g<1>0", text)), path]


def words_before_script(words: Sequence[str]) -> int:
    """3 for `nohup bash -x train.sh data`, and 0 if the command gives no script to a shell."""
    names = [os.path.basename(word) for word in words]
    shells = (place for place, name in enumerate(names) if _SHELL_NAME.fullmatch(name))
    start = next(shells, len(words))
    if start and names[0] not in _WRAPPERS:
        return 0
    for place in range(start + 1, len(words)):
        if not _SHELL_OPTION.fullmatch(words[place]):
            return place if os.path.isfile(words[place]) else 0
    return 0


def run_shell_script(path: str, arguments: list[str], shell: Sequence[str] = ()) -> NoReturn:
    """`shell` is its name and its options; by default, those after the script's `#!`."""
    if not shell:
        shebang = _SHEBANG.match(Path(path).read_bytes().removeprefix(codecs.BOM_UTF8))
        shell = os.fsdecode(shebang[1] + shebang[2]).split() if shebang else ["sh"]
    run_command([*shell, *_script_arguments(path), *arguments])


def run_command(words: list[str]) -> NoReturn:
    """Replaces this process. The legacy commands must be on the path."""
    # Where these scripts were written, `sh` was often bash.
    program = (words[0] == "sh" and shutil.which("bash")) or shutil.which(words[0])
    if program is None:
        raise FileNotFoundError(f"there is no script {words[0]!r}")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [program, *words[1:]])
