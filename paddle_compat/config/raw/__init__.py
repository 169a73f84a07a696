"""The config language without the helpers: `Layer`, `Input`, `Bias` and the others."""
