"""The legacy camelCase classes: thin faces on `nn` and `training`."""
