"""Modules that show a part of the config language's registry under the v2 names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle_compat.config import language
from paddle_compat.config.registry import Kind

Rename = Callable[[str], str]


def view(
    module: str, kinds: Sequence[Kind], rename: Rename, own: Sequence[str] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a module that defines only the names in `own` itself."""

    def renamed() -> dict[str, Any]:
        return {rename(entry.name): entry.value for entry in language.entries(*kinds)}

    def public_names() -> list[str]:
        return sorted({*renamed(), *own})

    def look_up(name: str) -> Any:
        if name == "__all__":
            return public_names()
        # The name of the older interface is taken too: release 0.10 had several of them.
        names = language.names(*kinds) | renamed()
        if name.endswith("InputV2"):  # 0.10's names for the inputs of a recurrent group
            name = name.removesuffix("V2")
        if name not in names:
            raise AttributeError(f"module 'paddle.v2.{module}' has no attribute {name!r}")
        return names[name]

    return look_up, public_names
