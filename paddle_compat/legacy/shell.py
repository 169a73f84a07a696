"""Runs shell scripts, with `paddle` and `python` leading to this package."""

from __future__ import annotations

import atexit
import functools
import hashlib
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from paddle_compat.base import cache
from paddle_compat.legacy.version import full_version

_SHEBANG = re.compile(rb"#!\s*(?:\S*/env\s+)?(?:\S*/)?((?:ba|da|k|z)?sh)\b([^\n]*)")
_LEGACY_COMMAND = re.compile(
    rb"^\s*(paddle (train|version)|paddle_trainer |python2? \S|set -e)", re.M
)

# A file, not `-m`, which would put the program's folder before the standard library.
_LAUNCHER = "import sys\nfrom paddle_compat.cli import main\n\nsys.exit(main())\n"
_PADDLE = """\
command=$1
[ $# -gt 0 ] && shift
case "$command" in
  train) exec {launch} train {option} "$@" ;;
  dump_config) exec {launch} run {option} -m paddle.utils.dump_config "$@" ;;
  usage) exit 0 ;;
  version) echo "PaddlePaddle {version}, as reproduced by paddle-compat" ;;
  "" | -h | --help) echo "usage: paddle (train | dump_config | version) [ARGUMENTS]" ;;
  *) echo "paddle-compat: 'paddle $command' is not supported" >&2; exit 1 ;;
esac"""


def _commands(folder: Path, translate: bool) -> dict[str, str]:
    python = [sys.executable, "-b"] if translate else [sys.executable]
    launch = shlex.join([*python, str(folder / "launch.py")])
    option = "" if translate else "--python3"
    bodies = {
        "paddle": _PADDLE.format(launch=launch, option=option, version=full_version),
        "paddle_trainer": f'exec {launch} train {option} "$@"',
        "paddle-compat": f'exec {launch} "$@"',
    }
    for name in ("python", "python2", "python2.7"):
        bodies[name] = f'exec {launch} run {option} --as-python "$@"'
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
    contents = path.read_bytes()
    if contents.startswith(b"#!"):
        return _SHEBANG.match(contents) is not None
    return path.suffix in (".sh", ".bash") or _LEGACY_COMMAND.search(contents) is not None


def run_shell_script(path: str, arguments: list[str], translate: bool) -> NoReturn:
    put_commands_on_path(translate)
    shebang = _SHEBANG.match(Path(path).read_bytes())
    name, options = (shebang[1].decode(), shebang[2].decode().split()) if shebang else ("sh", [])
    # Where these scripts were written, `sh` was often bash.
    shell = (name == "sh" and shutil.which("bash")) or shutil.which(name)
    if shell is None:
        raise FileNotFoundError(f"{path} needs {name}, which is not installed")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(shell, [shell, *options, path, *arguments])
