"""The names of `paddle.trainer_config_helpers`."""

import sys
from typing import TYPE_CHECKING, Any

from paddle_compat.config import language, layer_math, parser_utils

_names = {entry.name: entry.value for entry in language.entries() if entry.kind != "low-level call"}
_names.update({name: getattr(parser_utils, name) for name in parser_utils.__all__})
_names["layer_math"] = layer_math
# The legacy star import also brought the package's modules. Here each of them is the whole.
_MODULES = ("activations", "attrs", "evaluators", "layers", "networks", "optimizers", "poolings")
_names.update(dict.fromkeys(_MODULES, sys.modules[__name__]))

globals().update(_names)
__all__ = sorted(_names)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
