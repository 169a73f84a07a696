"""The class of all layers."""

from paddle_compat.config.graph import LayerOutput as Layer

__all__ = ["Layer"]
