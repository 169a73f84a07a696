"""Four networks, built in this library and in each of the fastest others.

The areas `prediction` and `tuned_training` time them.
"""
