"""Python 2 source to Python 3 code, in memory and with its line numbers kept.

`source` decodes a file, `syntax` and `literals` make it parse, `expressions` and `statements` give
the tree Python 2's meaning, and `compiler` drives them and keeps the results.
"""
