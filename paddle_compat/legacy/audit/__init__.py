"""Finds what will not work in a legacy project, by reading its files. None of them is run."""
