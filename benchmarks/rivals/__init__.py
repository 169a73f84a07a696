"""The same networks, built in this library and in each of the fastest others.

The areas `prediction`, `tuned_training` and `threads` time them.
"""
