"""Tethys's `ann`: a population of small networks, evaluated on many cases in one launch."""

from paddle_compat.providers.ann._population import Weights, ann, to_arguments

__all__ = ["Weights", "ann", "to_arguments"]
