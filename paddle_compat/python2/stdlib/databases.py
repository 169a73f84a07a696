"""`sqlite3` and `shelve`, which took their statements, values and keys as byte strings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime.strings import from_bytes, to_bytes, to_text
from paddle_compat.python2.stdlib.wrapping import Names


def _value(value: Any) -> Any:
    try:
        return to_text(value)
    except UnicodeDecodeError:
        return to_bytes(value)  # binary data, or text in another encoding, keeps its bytes


def _values(parameters: Any) -> Any:
    if isinstance(parameters, Mapping):
        return {name: _value(value) for name, value in parameters.items()}
    return list(map(_value, parameters))


@adapts("shelve")
def adapt_shelve(shelve: Any) -> Names:
    def stored(key: str) -> str:
        return str(to_bytes(key), "latin-1")

    class Shelf(shelve.DbfilenameShelf):
        """It stores the bytes of its keys, as Latin-1 does."""

        cache: dict[str, Any]

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self.keyencoding = "latin-1"

        def __iter__(self) -> Iterator[str]:
            return map(from_bytes, self.dict.keys())

        def sync(self) -> None:
            self.cache = {from_bytes(k.encode("latin-1")): v for k, v in self.cache.items()}
            super().sync()

    def by_stored_key(name: str) -> Any:
        method = getattr(shelve.Shelf, name)
        return lambda self, key, *rest: method(self, stored(key), *rest)

    for name in ("__contains__", "__delitem__", "__getitem__", "__setitem__"):
        setattr(Shelf, name, by_stored_key(name))
    Shelf.get = Mapping.get
    return {"open": Shelf}


@adapts("sqlite3")
def adapt_sqlite3(sqlite3: Any) -> Names:
    class Cursor(sqlite3.Cursor):
        def execute(self, sql: str, parameters: Any = ()) -> Any:
            return super().execute(to_text(sql), _values(parameters))

        def executemany(self, sql: str, rows: Any) -> Any:
            return super().executemany(to_text(sql), map(_values, rows))

        def executescript(self, script: str) -> Any:
            return super().executescript(to_text(script))

    class Connection(sqlite3.Connection):
        def __setattr__(self, name: str, value: Any) -> None:
            asks_for_byte_strings = name == "text_factory" and value is str
            super().__setattr__(name, from_bytes if asks_for_byte_strings else value)

        def cursor(self, factory: Any = Cursor) -> Any:
            return super().cursor(factory)

        def execute(self, *args: Any) -> Any:
            return self.cursor().execute(*args)

        def executemany(self, *args: Any) -> Any:
            return self.cursor().executemany(*args)

        def executescript(self, script: str) -> Any:
            return self.cursor().executescript(script)

    def connect(*args: Any, **options: Any) -> Any:
        return sqlite3.connect(*args, **{"factory": Connection, **options})

    return {
        "Binary": lambda data: memoryview(to_bytes(data)),
        "Connection": Connection,
        "Cursor": Cursor,
        "connect": connect,
    }
