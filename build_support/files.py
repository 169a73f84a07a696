"""Keeps a rebuild from redoing what is fresh."""

from collections.abc import Iterable
from pathlib import Path


def is_stale(target: Path, sources: Iterable[Path | str]) -> bool:
    if not target.exists():
        return True
    built = target.stat().st_mtime_ns
    return any(Path(source).stat().st_mtime_ns > built for source in sources)


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
