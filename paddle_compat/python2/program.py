"""Runs a script, a module or a line of source as `__main__`."""

from __future__ import annotations

import importlib.util
import os
import sys
import traceback
import zipfile
import zipimport
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from paddle_compat.python2 import finder, scope
from paddle_compat.python2.marks import is_translated

_MACHINERY = (str(Path(__file__).parent) + os.sep, "<frozen importlib")
_RUNNERS = ("cProfile", "pdb", "profile", "profiling.tracing", "trace")
_BYTES_HINT = (
    "paddle-compat: a Python 3 library gave `bytes` here, which never equal a string. "
    "Pass them through str() first."
)


def _compile(source: bytes, filename: str) -> CodeType:
    if not finder.is_installed():
        return compile(source, filename, "exec", dont_inherit=True)
    from paddle_compat.python2.translate.compiler import compile_source

    return compile_source(source, filename)


def run_source(source: bytes, filename: str) -> int:
    return _run_main(lambda: _compile(source, filename), {})


def run_script(path: str) -> int:
    if zipfile.is_zipfile(path):
        sys.path.insert(0, path)
        return _run_main(lambda: zipimport.zipimporter(path).get_code("__main__"), {})

    def load() -> CodeType:
        if finder.is_installed():
            return finder.Python2Loader("__main__", path).bare_code()
        return _compile(Path(path).read_bytes(), path)

    return _run_main(load, {"__file__": path})


def run_module(name: str) -> int:
    spec: Any = importlib.util.find_spec(name)
    if spec is not None and spec.submodule_search_locations is not None:
        spec = importlib.util.find_spec(f"{name}.__main__")
    if spec is None or not hasattr(spec.loader, "get_code"):
        raise ImportError(f"there is no module {name!r} that can be run")
    sys.argv[0] = spec.origin
    names = {"__file__": spec.origin, "__package__": spec.parent, "__spec__": spec}
    if isinstance(spec.loader, finder.Python2Loader):
        return _run_main(spec.loader.bare_code, names)
    if finder.is_installed() and name in _RUNNERS:
        from paddle_compat.python2 import loaders

        names["__builtins__"] = loaders.builtins_for_runner()
    return _run_main(lambda: spec.loader.get_code(spec.name), names)


def _run_main(load: Callable[[], CodeType], names: dict[str, Any]) -> int:
    main = ModuleType("__main__")
    vars(main).update(names)
    sys.modules["__main__"] = main
    try:
        code = load()
        scope.prepare(vars(main), code)
        if is_translated(code):
            sys.argv[:] = [
                os.fsencode(word).decode("ascii", "surrogateescape") for word in sys.argv
            ]
        exec(code, vars(main))
    except Exception as error:
        _report(error)
        return 1
    return 0


def _report(error: Exception) -> None:
    """Prints the traceback that Python would, without the frames that only translate."""
    if sys.excepthook is not sys.__excepthook__:
        sys.excepthook(type(error), error, error.__traceback__)
        return
    summary = traceback.TracebackException.from_exception(error)
    if os.environ.get("PADDLE_COMPAT_TRACEBACK") != "1":
        _hide_machinery(summary)
    sys.stdout.flush()
    sys.stderr.writelines(summary.format())
    if isinstance(error, BytesWarning):
        print(_BYTES_HINT, file=sys.stderr)


def _hide_machinery(summary: Any) -> None:
    summary.stack[:] = [
        frame for frame in summary.stack if not frame.filename.startswith(_MACHINERY)
    ]
    for link in ("__cause__", "__context__"):
        earlier = getattr(summary, link)
        if earlier is not None:
            was_raised = bool(earlier.stack)
            _hide_machinery(earlier)
            if was_raised and not earlier.stack:  # a first attempt by a helper
                setattr(summary, link, None)
