"""The modules that a Python 2 program gets in another form than a Python 3 one."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from paddle_compat.python2.scope import MODULE

# It takes the real module, and returns the names to lay over it.
Adapter = Callable[[Any], dict[str, Any]]
ADAPTERS: dict[str, Adapter] = {}

# Old name: the module that it is now, or is built on.
MOVED = {
    "BaseHTTPServer": "http.server",
    "ConfigParser": "configparser",
    "Cookie": "http.cookies",
    "HTMLParser": "html.parser",
    "Queue": "queue",
    "SimpleHTTPServer": "http.server",
    "SocketServer": "socketserver",
    "StringIO": "io",
    "Tkinter": "tkinter",
    "UserDict": "collections",
    "UserList": "collections",
    "UserString": "collections",
    "__builtin__": "builtins",
    "cPickle": "pickle",
    "cStringIO": "io",
    "commands": "subprocess",
    "cookielib": "http.cookiejar",
    "copy_reg": "copyreg",
    "exceptions": "builtins",
    "htmlentitydefs": "html.entities",
    "httplib": "http.client",
    "imp": "importlib",
    "md5": "hashlib",
    "new": "types",
    "scipy.misc": "scipy.special",
    "sets": "builtins",
    "sha": "hashlib",
    "sklearn.cross_validation": "sklearn.model_selection",
    "sklearn.externals.joblib": "joblib",
    "sklearn.grid_search": "sklearn.model_selection",
    "thread": "_thread",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
    "xmlrpclib": "xmlrpc.client",
}

_LIVE = ("sys", "tempfile")  # their variables change, so none is copied


def adapts(*names: str) -> Callable[[Adapter], Adapter]:
    def register(adapter: Adapter) -> Adapter:
        ADAPTERS.update(dict.fromkeys(names, adapter))
        return adapter

    return register


class _AdaptedModule(ModuleType):
    """A Python 3 module as a Python 2 program knew it. Other users keep the real one."""

    _real: ModuleType
    _overridden: frozenset[str]

    def __getattr__(self, name: str) -> Any:
        if f"{self.__name__}.{name}" in MOVED:
            return adapted(f"{self.__name__}.{name}")
        value = adapted_if_known(getattr(self._real, name))
        if isinstance(value, ModuleType) or self.__name__ in ("math", "numpy"):
            vars(self)[name] = value  # it will not change, and coming here is slow
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._overridden:
            setattr(self._real, name, value)
        if name in vars(self):
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        vars(self).pop(name, None)
        delattr(self._real, name)

    def __dir__(self) -> list[str]:
        return sorted({*dir(self._real), *self._overridden})

    def __reduce__(self) -> tuple[Any, ...]:
        return adapted, (self.__name__,)


def _copies(module: ModuleType) -> dict[str, Any]:
    """Its functions and classes, which `__getattr__` would find only slowly."""
    names = vars(module).items()
    return {name: value for name, value in names if callable(value) and name != "__getattr__"}


@functools.cache
def adapted(name: str) -> ModuleType:
    if name == "__builtin__":
        return MODULE
    real = importlib.import_module(MOVED.get(name, name))
    if name not in ADAPTERS:
        return real
    overrides = ADAPTERS[name](real)
    exported = getattr(real, "__all__", None) or vars(real)
    public = [key for key in (*exported, *overrides) if not key.startswith("_")]
    module = _AdaptedModule(name, real.__doc__)
    vars(module).update({} if name in _LIVE else _copies(real))
    vars(module).update({"__all__": public, **overrides})
    vars(module).update(_real=real, _overridden=frozenset(overrides), __spec__=real.__spec__)
    return module


def is_adapted(module: object) -> bool:
    return isinstance(module, _AdaptedModule)


def adapted_if_known(value: Any) -> Any:
    if type(value) is ModuleType:
        name = "os.path" if value.__name__ == "posixpath" else value.__name__
        if name in ADAPTERS and name not in MOVED:
            return adapted(name)
    return value


def adapt_modules(namespace: dict[str, Any]) -> None:
    """Runs after `from ... import *`, which also hands on modules."""
    for name, value in list(namespace.items()):
        namespace[name] = adapted_if_known(value)
