"""The legacy home of `DataProviderConverter`."""

from paddle_compat.feeding.converter import DataProviderConverter

__all__ = ["DataProviderConverter"]
