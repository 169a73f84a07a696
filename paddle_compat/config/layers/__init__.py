"""The layers of the config language, one family a file."""
