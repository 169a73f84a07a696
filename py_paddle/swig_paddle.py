"""The legacy name of `paddle_compat.swig_paddle`: both are one module."""

import sys

from paddle_compat import swig_paddle
from paddle_compat.swig_paddle import *  # noqa: F403 (for editors and type checkers)

sys.modules[__name__] = swig_paddle
