"""The legacy `@provider` data sources."""
