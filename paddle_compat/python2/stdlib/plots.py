"""Matplotlib as it was in 2017."""

from __future__ import annotations

import functools
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime.strings import to_text
from paddle_compat.python2.stdlib.wrapping import Names, renaming


@functools.cache
def _draw_byte_strings() -> None:
    """Every title, label and legend passes through this one method."""
    from matplotlib.text import Text

    set_text = Text.set_text

    @functools.wraps(set_text)
    def set_any_text(self: Text, s: Any) -> None:
        set_text(self, to_text(s, "replace"))

    Text.set_text = set_any_text  # type: ignore[method-assign]


@adapts("matplotlib")
def adapt_matplotlib(package: Any) -> Names:
    return {}  # being adapted lets it hand on the adapted `pyplot`


@adapts("matplotlib.pyplot")
def adapt_pyplot(pyplot: Any) -> Names:
    def hold(b: bool = True) -> None:
        if not b:
            raise ValueError("Matplotlib now always holds: call cla() before each plot")

    _draw_byte_strings()
    return {"hist": renaming(pyplot.hist, normed="density"), "hold": hold}
