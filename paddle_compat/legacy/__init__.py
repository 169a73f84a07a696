"""The `paddle.*` names of the legacy releases, and the commands that their scripts call."""
