"""Optimizers, updaters, the trainer and saved models."""
