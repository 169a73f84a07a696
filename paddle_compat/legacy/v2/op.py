"""Functions of a layer: `exp(layer)`, `softmax(layer)`..."""

from paddle_compat.config.layer_math import *  # noqa: F403
from paddle_compat.config.layer_math import __all__ as __all__
