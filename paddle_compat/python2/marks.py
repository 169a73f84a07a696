"""How code that has Python 2 meaning is told from other code."""

import __future__

from types import CodeType

# The one compiler flag that a code object keeps, and that does nothing to a parsed tree. Unlike a
# list of files, it also travels with a function that is pickled by value.
TRANSLATED: int = __future__.barry_as_FLUFL.compiler_flag

# The global in which a translated module keeps the names it imported from `__future__`.
FUTURES = "__py2_futures__"


def is_translated(code: CodeType) -> bool:
    return bool(code.co_flags & TRANSLATED)


def helper_name(name: str) -> str:
    """The builtin through which translated code reaches the run-time helper `name`."""
    return f"__py2_{name}__"
