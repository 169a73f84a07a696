"""`paddle.version`: the legacy release whose interface this is."""

__all__ = ["__version__", "full_version", "major", "minor", "patch", "rc", "show"]

major, minor, patch, rc = "0", "11", "0", "0"
__version__ = full_version = f"{major}.{minor}.{patch}"


def show() -> None:
    for name in ("full_version", "major", "minor", "patch", "rc"):
        print(f"{name}: {globals()[name]}")
