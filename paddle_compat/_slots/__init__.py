"""The members of the slot classes that are written in Python. `_native` imports each on use."""
