"""Ready-made groups of layers. Their layers' names are the legacy ones, so saved models load."""
