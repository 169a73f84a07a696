"""Saved models of every kind: opening them, and predicting with them."""
