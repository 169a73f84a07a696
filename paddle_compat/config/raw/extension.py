"""The names of `paddle.trainer.config_parser_extension`, the example of an extension module.

With the config argument `extension_module_name=MODULE`, a config can use the functions that
`MODULE.get_config_funcs(trainer_config)` returns.
"""

from __future__ import annotations

from typing import Any

from paddle_compat.config.data_sources import SimpleData

__all__ = ["SimpleData", "get_config_funcs"]


def get_config_funcs(trainer_config: Any) -> dict[str, Any]:
    """The functions to add, by name."""
    return {"SimpleData": SimpleData}
