"""The legacy `@provider` data sources."""

# Stored pickles look for these names here.
from paddle_compat.feeding.provider.declaration import CacheType, Provider, provider  # noqa: F401
