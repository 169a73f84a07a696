"""The `paddle.*` names of the legacy releases, and Python 2 meaning for their programs."""
