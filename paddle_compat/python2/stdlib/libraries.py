"""Other libraries that Python 2 programs use, as those programs knew them."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any

from paddle_compat.python2 import dynamic
from paddle_compat.python2.adapting import adapted, adapts
from paddle_compat.python2.runtime.files import binary_stream
from paddle_compat.python2.runtime.strings import to_byte_string, to_bytes
from paddle_compat.python2.scope import BUILTINS
from paddle_compat.python2.stdlib import streams
from paddle_compat.python2.stdlib.wrapping import Function, Names, each

# What pandas took for a missing value. It has since added the word "None".
_MISSING_CELLS = [
    *("", "#N/A", "#N/A N/A", "#NA", "N/A", "NA", "NULL", "n/a", "null"),
    *(sign + word for sign in ("", "-") for word in ("1.#IND", "1.#QNAN", "NaN", "nan")),
]


def _taking_path(function: Function) -> Function:
    return lambda path, *args, **options: function(os.fsdecode(os.fsencode(path)), *args, **options)


@adapts("cv2")
def adapt_cv2(cv2: Any) -> Names:
    flags = {"COLOR": 1, "GRAYSCALE": 0, "UNCHANGED": -1}  # OpenCV 2's names
    old_names = {f"CV_LOAD_IMAGE_{name}": value for name, value in flags.items()}
    return each(_taking_path, cv2, "imread imwrite") | old_names


def _taking_sentence(function: Function) -> Function:
    # jieba decodes `bytes` itself, as UTF-8 or else as GBK.
    return lambda sentence, *args, **options: function(to_bytes(sentence), *args, **options)


@adapts("jieba")
def adapt_jieba(jieba: Any) -> Names:
    return each(_taking_sentence, jieba, "add_word cut cut_for_search lcut lcut_for_search")


@adapts("jieba.posseg")
def adapt_jieba_posseg(posseg: Any) -> Names:
    return each(_taking_sentence, posseg, "cut lcut")


def _as_byte_string(cell: Any) -> Any:
    return to_byte_string(cell) if isinstance(cell, str) else cell


@adapts("pandas")
def adapt_pandas(pandas: Any) -> Names:
    with contextlib.suppress(KeyError):  # before pandas 2.1 there is nothing to turn off
        pandas.set_option("future.infer_string", False)  # Arrow's strings cannot hold any bytes

    def with_byte_strings(table: Any) -> Any:
        for name in table.select_dtypes(include=["object", "string"]):
            table[name] = pandas.Series(map(_as_byte_string, table[name]), table.index, object)
        return table.rename(columns=_as_byte_string, index=_as_byte_string)

    def reading(read: Function) -> Function:
        def call(source: Any, *args: Any, **options: Any) -> Any:
            if args:
                options["sep"], args = args[0], args[1:]
            if options.pop("delim_whitespace", False):
                options["sep"] = r"\s+"
            warns = options.pop("warn_bad_lines", True)
            if not options.pop("error_bad_lines", True):
                options["on_bad_lines"] = "warn" if warns else "skip"
            if options.get("keep_default_na", True) and "na_values" not in options:
                options.update(keep_default_na=False, na_values=_MISSING_CELLS)
            if options.get("encoding") is not None:
                return read(binary_stream(source), *args, **options)
            result = read(
                binary_stream(source), *args, **options, encoding_errors="surrogateescape"
            )
            return with_byte_strings(result) if isinstance(result, pandas.DataFrame) else result

        return call

    def concat(objs: Any, axis: Any = 0, *args: Any, **options: Any) -> Any:
        """It sorted the labels of the other axis, if they differed."""
        if isinstance(objs, list | tuple) and options.get("join", "outer") == "outer":
            other = 0 if axis in (1, "columns") else 1
            labels = [part.axes[other] for part in objs if getattr(part, "ndim", 0) > other]
            options.setdefault("sort", not all(labels[0].equals(each) for each in labels[1:]))
        return pandas.concat(objs, *args, axis=axis, **options)

    return dict(
        each(reading, pandas, "read_csv read_table"),
        concat=concat,
        get_dummies=functools.partial(pandas.get_dummies, dtype="uint8"),
        np=adapted("numpy"),
        value_counts=lambda values, **options: pandas.Series(values).value_counts(**options),
    )


@adapts("yaml")
def adapt_yaml(yaml: Any) -> Names:
    def load(stream: Any, Loader: Any = yaml.FullLoader) -> Any:
        return yaml.load(to_bytes(stream), Loader)

    return {"load": load, "safe_load": lambda stream: load(stream, yaml.SafeLoader)}


@adapts("six.moves")
def adapt_six_moves(moves: Any) -> Names:
    return {
        "configparser": adapted("ConfigParser"),
        "builtins": adapted("__builtin__"),
        "cPickle": adapted("cPickle"),
        "cStringIO": streams.BytesIO,
        "input": BUILTINS["raw_input"],
        "reload_module": BUILTINS["reload"],
        "StringIO": streams.StringIO,
    }


@adapts("six")
def adapt_six(six: Any) -> Names:
    def through(method: str) -> Any:
        return lambda mapping: BUILTINS["getattr"](mapping, method)()

    return dict(
        {name: through(name) for name in ("iteritems", "iterkeys", "itervalues")},
        b=lambda string: string,
        binary_type=str,
        BytesIO=streams.BytesIO,
        exec_=dynamic.execute,
        moves=adapted("six.moves"),
        PY2=True,
        PY3=False,
        StringIO=streams.StringIO,
        text_type=BUILTINS["unicode"],
    )
