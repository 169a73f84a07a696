"""`batch`, which turns a reader of samples into a reader of lists of them."""

from paddle_compat.feeding.decorators import batch

__all__ = ["batch"]
