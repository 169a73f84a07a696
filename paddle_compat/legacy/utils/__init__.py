"""`paddle.utils`: helper modules and small commands."""
