"""The input types: `dense_vector`, `integer_value_sequence`..."""

from paddle_compat.feeding.input_types import *  # noqa: F403
from paddle_compat.feeding.input_types import __all__ as __all__
