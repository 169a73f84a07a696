"""The builtins of translated code, as an empty frame that `namespace` fills in.

They stand apart because several of them, such as `eval` and `__import__`, hand on the whole set.
"""

from __future__ import annotations

import re
import sys
import warnings
from types import CodeType, ModuleType
from typing import Any

from paddle_compat.python2.marks import is_translated
from paddle_compat.python2.runtime.strings import to_byte_string

# A module, so that `import __builtin__` gives the very names that programs see.
MODULE = ModuleType("__builtin__")
BUILTINS = vars(MODULE)
HELPERS: dict[str, Any] = {}  # those that only the translation calls


def prepare(namespace: dict[str, Any], code: CodeType) -> None:
    """Makes `namespace` fit to run `code` in."""
    if is_translated(code):
        namespace["__builtins__"] = BUILTINS
        module = re.escape(namespace.get("__name__", "<string>")) + "$"
        warnings.filterwarnings("error", category=BytesWarning, module=module)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module=module)


def _run_in_caller(code: CodeType) -> None:
    caller = sys._getframe(1)
    prepare(caller.f_globals, code)
    exec(code, caller.f_globals, caller.f_locals)


def self_preparing(code: CodeType) -> CodeType:
    """Code that runs `code` in any namespace. It takes two: a frame cannot change its builtins."""
    if not is_translated(code):
        return code
    source = f"__import__('sys').modules[{__name__!r}]._run_in_caller(...)"
    outer = compile(source, __file__, "exec")
    return outer.replace(co_consts=tuple(code if it is ... else it for it in outer.co_consts))


def strings_for(module: object, texts: list[str]) -> list[str]:
    """`texts` as the kind of string that the module's literals are."""
    is_python2 = vars(module).get("__builtins__") is BUILTINS
    return list(map(to_byte_string, texts)) if is_python2 else texts
