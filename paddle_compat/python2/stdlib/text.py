"""Modules that read and write text."""

from __future__ import annotations

import functools
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime import operators, strings
from paddle_compat.python2.runtime.files import File, binary_stream
from paddle_compat.python2.runtime.ordering import iterable
from paddle_compat.python2.stdlib.wrapping import Function, Names, binary_mode

_STRING_METHODS = (
    *("capitalize", "center", "count", "expandtabs", "find", "index", "ljust", "lower", "lstrip"),
    *("replace", "rfind", "rindex", "rjust", "rsplit", "rstrip", "split", "strip", "swapcase"),
    *("upper", "zfill"),
)


@adapts("string")
def adapt_string(string: Any) -> Names:
    def maketrans(old: str, new: str) -> Any:
        return strings.from_bytes(bytes.maketrans(strings.to_bytes(old), strings.to_bytes(new)))

    def join(words: Any, sep: str = " ") -> str:
        return sep.join(iterable(words))

    return dict(
        {name: getattr(str, name) for name in _STRING_METHODS},
        atof=operators.to_float,
        atoi=int,
        atol=int,
        join=join,
        joinfields=join,
        letters=string.ascii_letters,
        lowercase=string.ascii_lowercase,
        maketrans=maketrans,
        splitfields=str.split,
        translate=strings.translate,
        uppercase=string.ascii_uppercase,
    )


@adapts("codecs")
def adapt_codecs(codecs: Any) -> Names:
    def open_file(
        filename: Any,
        mode: str = "rb",
        encoding: Any = None,
        errors: str = "strict",
        buffering: int = -1,
    ) -> Any:
        if encoding is None:
            return File(filename, mode)
        codec = codecs.lookup(encoding)
        stream = open(filename, binary_mode(mode))  # noqa: SIM115
        file = codecs.StreamReaderWriter(stream, codec.streamreader, codec.streamwriter, errors)
        file.encoding = encoding
        return file

    def getreader(encoding: str) -> Function:
        return lambda stream, *args, **options: codecs.getreader(encoding)(
            binary_stream(stream), *args, **options
        )

    marks = {
        name: strings.from_bytes(value) for name, value in vars(codecs).items() if "BOM" in name
    }
    return dict(
        marks, open=open_file, getreader=getreader, encode=strings.encode, decode=strings.decode
    )


def _for_json(value: Any, encoding: str | None) -> Any:
    """`value` with its dicts in Python 2's order, and its byte strings decoded."""
    if isinstance(value, str):
        return strings.decode(value, encoding) if encoding and not value.isascii() else value
    if isinstance(value, dict):
        return {
            _for_json(key, encoding): _for_json(value[key], encoding) for key in iterable(value)
        }
    if isinstance(value, list | tuple):
        return [_for_json(item, encoding) for item in value]
    return int(value) if type(value).__name__ == "int64" else value  # it was a kind of int


@adapts("json")
def adapt_json(json: Any) -> Names:
    def dumps(obj: Any, encoding: str = "utf-8", **options: Any) -> Any:
        options.setdefault("separators", (", ", ": "))
        keeps_bytes = not options.get("ensure_ascii", True) and encoding.lower() == "utf-8"
        return json.dumps(_for_json(obj, None if keeps_bytes else encoding), **options)

    def dump(obj: Any, fp: Any, **options: Any) -> None:
        text = dumps(obj, **options)
        fp.write(text if isinstance(fp, File) else strings.to_text(text))

    def loads(s: Any, encoding: str | None = None, **options: Any) -> Any:
        text = strings.from_bytes(s)
        if isinstance(text, str) and strings.has_high_bytes(text):
            text = strings.decode(text, encoding or "utf-8")
        return json.loads(text, **options)

    def load(fp: Any, *args: Any, **options: Any) -> Any:
        return loads(fp.read(), *args, **options)

    return {"dump": dump, "dumps": dumps, "load": load, "loads": loads}


@adapts("ConfigParser")
def adapt_configparser(module: Any) -> Names:
    class RawConfigParser(module.RawConfigParser):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, strict=False, inline_comment_prefixes=";", **options)

        def read(self, filenames: Any) -> list[str]:
            found = []
            for name in [filenames] if isinstance(filenames, str) else filenames:
                try:
                    file = File(name)
                except OSError:
                    continue
                with file:
                    self.read_file(file, name)
                found.append(name)
            return found

        def get(
            self, section: str, option: str, raw: Any = False, vars: Any = None, **options: Any
        ) -> Any:
            return super().get(section, option, raw=raw, vars=vars, **options)

        readfp = module.RawConfigParser.read_file

    class ConfigParser(RawConfigParser):
        __init__ = functools.partialmethod(
            RawConfigParser.__init__, interpolation=_lenient_interpolation(module)
        )

    return {
        "RawConfigParser": RawConfigParser,
        "ConfigParser": ConfigParser,
        "SafeConfigParser": ConfigParser,
    }


def _lenient_interpolation(module: Any) -> Any:
    class Interpolation(module.BasicInterpolation):
        """A lone `%` in a value was no error."""

        def before_get(
            self, parser: Any, section: str, option: str, value: Any, defaults: Any
        ) -> Any:
            if not isinstance(value, str) or "%(" not in value:
                return value
            return super().before_get(parser, section, option, value, defaults)

        def before_set(self, parser: Any, section: str, option: str, value: Any) -> Any:
            return value

    return Interpolation()
