"""Functions from readers to readers."""

from paddle_compat.feeding.decorators import *  # noqa: F403
from paddle_compat.feeding.decorators import __all__ as __all__
