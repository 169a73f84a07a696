"""Modules about the interpreter itself."""

from __future__ import annotations

import collections
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from paddle_compat.python2 import dynamic, finder, imports
from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime import strings
from paddle_compat.python2.runtime.files import File, binary_stream
from paddle_compat.python2.runtime.operators import scalar
from paddle_compat.python2.scope import BUILTINS
from paddle_compat.python2.stdlib.wrapping import Names, each

_Version = collections.namedtuple("_Version", "major minor micro releaselevel serial")
_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")

_SOURCE, _EXTENSION, _PACKAGE = 1, 3, 5  # the kinds of module in `imp`

_OLD_ASSERTIONS = {
    "assertAlmostEqual": "assertAlmostEquals failUnlessAlmostEqual",
    "assertCountEqual": "assertItemsEqual",
    "assertEqual": "assertEquals failUnlessEqual",
    "assertFalse": "failIf",
    "assertNotAlmostEqual": "assertNotAlmostEquals failIfAlmostEqual",
    "assertNotEqual": "assertNotEquals failIfEqual",
    "assertNotRegex": "assertNotRegexpMatches",
    "assertRaises": "failUnlessRaises",
    "assertRaisesRegex": "assertRaisesRegexp",
    "assertRegex": "assertRegexpMatches",
    "assertTrue": "assert_ failUnless",
}


@adapts("sys")
def adapt_sys(module: Any) -> Names:
    # A program that asks is told 2.7: its strings and builtins are Python 2's.
    return {
        "exc_clear": lambda: None,
        "getdefaultencoding": strings.get_default_encoding,
        "hexversion": 0x020712F0,
        "maxint": sys.maxsize,
        "platform": "linux2" if sys.platform == "linux" else sys.platform,
        "py3kwarning": False,
        "setdefaultencoding": strings.set_default_encoding,
        "stdin": sys.stdin and File.around(binary_stream(sys.stdin)),
        "version": f"2.7.18 (paddle-compat on Python {sys.version.split()[0]})",
        "version_info": _Version(2, 7, 18, "final", 0),
    }


@adapts("ast")
def adapt_ast(ast: Any) -> Names:
    return {"literal_eval": dynamic.literal_eval}


@adapts("cProfile", "profile")
def adapt_profile(module: Any) -> Names:
    def runctx(self: Any, cmd: Any, globals: Any, locals: Any) -> Any:
        return module.Profile.runctx(self, dynamic.code_for_library(cmd), globals, locals)

    def translating(run: Any) -> Any:
        return lambda statement, *args, **options: run(
            dynamic.code_for_library(statement), *args, **options
        )

    profile = type("Profile", (module.Profile,), {"runctx": runctx})
    return each(translating, module, "run runctx") | {"Profile": profile}


@adapts("timeit")
def adapt_timeit(timeit: Any) -> Names:
    vars(timeit)["compile"] = dynamic.code_for_library
    return {}


@adapts("code")
def adapt_code(code: Any) -> Names:
    def runsource(self: Any, source: str, filename: str = "<input>", symbol: str = "single") -> Any:
        try:
            if code.compile_command(source, filename, symbol) is None:
                return True  # more lines must follow
        except SyntaxError:
            pass  # it may be Python 2
        try:
            self.runcode(dynamic.code_for_library(source + "\n", filename, symbol))
        except SyntaxError:
            self.showsyntaxerror(filename)
        return False

    code.InteractiveInterpreter.runsource = runsource
    return {}


@adapts("doctest")
def adapt_doctest(doctest: Any) -> Names:
    vars(doctest)["compile"] = lambda *args: dynamic.code_for_library(*args[:3])
    return {}


@adapts("contextlib")
def adapt_contextlib(contextlib: Any) -> Names:
    def nested(*managers: Any) -> Iterator[list[Any]]:
        with contextlib.ExitStack() as stack:
            yield [stack.enter_context(manager) for manager in managers]

    return {"nested": contextlib.contextmanager(nested)}


@adapts("inspect")
def adapt_inspect(inspect: Any) -> Names:
    return {"getargspec": lambda function: _ArgSpec(*inspect.getfullargspec(function)[:4])}


@adapts("importlib")
def adapt_importlib(module: Any) -> Names:
    def import_module(name: str, package: str | None = None) -> Any:
        if name.startswith("."):
            return importlib.import_module(name, package)
        return imports.import_module(name, fromlist=("__name__",))

    return {"import_module": import_module}


def _load(name: str, spec: Any) -> ModuleType:
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _load_source(name: str, path: str, file: Any = None) -> ModuleType:
    loader = finder.Python2Loader(name, path)
    return _load(name, importlib.util.spec_from_file_location(name, path, loader=loader))


def _load_module(name: str, file: Any, path: str, description: Any) -> ModuleType:
    if description[2] == _PACKAGE:
        path = os.path.join(path, "__init__.py")
    elif description[2] == _SOURCE and not path.endswith(".py"):
        return _load_source(name, path)
    return _load(name, importlib.util.spec_from_file_location(name, path))


def _find_module(name: str, path: list[str] | None = None) -> tuple[Any, str, tuple[str, str, int]]:
    spec = PathFinder.find_spec(name, path)
    if spec is None or spec.origin is None:
        raise ImportError(f"No module named {name}")
    if spec.submodule_search_locations:
        return None, os.path.dirname(spec.origin), ("", "", _PACKAGE)
    kind = (".py", "U", _SOURCE) if spec.origin.endswith(".py") else (".so", "rb", _EXTENSION)
    return File(spec.origin), spec.origin, kind


@adapts("imp")
def adapt_imp(module: Any) -> Names:
    return {
        "C_EXTENSION": _EXTENSION,
        "PKG_DIRECTORY": _PACKAGE,
        "PY_SOURCE": _SOURCE,
        "find_module": _find_module,
        "load_module": _load_module,
        "load_package": lambda name, path: _load_module(name, None, path, ("", "", _PACKAGE)),
        "load_source": _load_source,
        "new_module": ModuleType,
        "reload": BUILTINS["reload"],
    }


@adapts("multiprocessing")
def adapt_multiprocessing(multiprocessing: Any) -> Names:
    # Programs written for `fork` have no `__main__` guard, and hand their globals to the workers.
    context = multiprocessing.get_context("fork")
    names = (
        "Array Condition Event JoinableQueue Lock Manager Pool Process Queue RLock Semaphore Value"
    )
    return {name: getattr(context, name) for name in names.split()}


@adapts("unittest")
def adapt_unittest(unittest: Any) -> Names:
    def forward_to(name: str) -> Any:
        return lambda self, *args, **options: getattr(self, name)(*args, **options)

    def assert_almost_equal(self: Any, first: Any, second: Any, *args: Any, **options: Any) -> None:
        unittest.TestCase.assertAlmostEqual(self, scalar(first), scalar(second), *args, **options)

    methods = {
        old: forward_to(new) for new, olds in _OLD_ASSERTIONS.items() for old in olds.split()
    }
    methods["assertAlmostEqual"] = assert_almost_equal
    loader = unittest.defaultTestLoader
    return {
        "TestCase": type("TestCase", (unittest.TestCase,), methods),
        "findTestCases": loader.loadTestsFromModule,
        "makeSuite": loader.loadTestsFromTestCase,
    }
