"""`paddle.v2.reader`: a reader is a function that returns an iterable of samples."""

from paddle_compat.legacy.v2.reader import creator, decorator
from paddle_compat.legacy.v2.reader.decorator import *  # noqa: F403

__all__ = ["creator"]
__all__ += decorator.__all__
