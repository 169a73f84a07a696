"""Python 2 meaning for any program, and for the modules beside it.

Each part builds on those before it:

- `runtime` is what translated code calls, and `translate` turns source into that code.
- `finder` decides which files are the program's, and `imports` is their import statement.
- `namespace` fills in the builtins, and `stdlib` the adapters of the modules that have changed.
- `process` turns all this on, `program` runs a script, and `configs` runs one file for a host.
"""
