"""NumPy and PIL as they were in 2017."""

from __future__ import annotations

import bz2
import functools
import gzip
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat.python2.adapting import adapted, adapts
from paddle_compat.python2.runtime import indexing, operators
from paddle_compat.python2.runtime.files import File, binary_stream
from paddle_compat.python2.runtime.strings import to_bytes
from paddle_compat.python2.stdlib import pickles, plots
from paddle_compat.python2.stdlib.wrapping import Function, Names, each, renaming

_RENAMED = {
    **dict.fromkeys(("Inf", "Infinity", "PINF", "infty"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
    **dict.fromkeys(("string_", "unicode_", "string0", "unicode0"), "str_"),
    **dict.fromkeys(("cfloat", "complex_"), "complex128"),
    "alltrue": "all",
    "bool8": "bool_",
    "cumproduct": "cumprod",
    "float_": "float64",
    "int0": "intp",
    "longfloat": "longdouble",
    "mat": "asmatrix",
    "product": "prod",
    "rank": "ndim",
    "round_": "round",
    "row_stack": "vstack",
    "singlecomplex": "complex64",
    "sometrue": "any",
    "typeDict": "sctypeDict",
    "uint0": "uintp",
}
_BUILTIN_ALIASES = {
    "bool": bool,
    "complex": complex,
    "float": float,
    "int": int,
    "long": int,
    "object": object,
    "str": str,
    "unicode": str,
}
# NumPy 2 lets `from numpy import *` replace these builtins.
_NOT_EXPORTED = {*_BUILTIN_ALIASES, "abs", "max", "min", "pow", "round"}
_SCALAR_TYPES = {
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
    "float": [np.float16, np.float32, np.float64, np.longdouble],
    "complex": [np.complex64, np.complex128, np.clongdouble],
    "others": [bool, object, str, np.void],
}
_OPENERS: dict[str, Function] = {"gz": gzip.open, "bz2": bz2.open}


def _dtype(dtype: Any) -> Any:
    """An array of byte strings holds `str` too, so that its elements equal the program's."""
    if isinstance(dtype, list):
        return [(name, _dtype(kind), *shape) for name, kind, *shape in dtype]
    if isinstance(dtype, str):
        dtype = "str" if dtype in ("string", "unicode") else dtype
        dtype = re.sub(r"^(Float|Int|UInt|Complex)(?=\d)", lambda name: name[0].lower(), dtype)
        return re.sub(r"\|?\b[Sa](\d*)\b", r"U\1", dtype)
    return dtype


def _with_ragged_rows(make: Function) -> Function:
    def build(values: Any, dtype: Any = None, *args: Any, **options: Any) -> Any:
        if "copy" in options and not options["copy"]:
            del options["copy"]
            return np.array(np.asanyarray(values, _dtype(dtype)), copy=False, **options)
        try:
            return make(values, _dtype(dtype), *args, **options)
        except ValueError as error:
            if "inhomogeneous" not in str(error):
                raise
            if dtype is not None:  # numbers among one-element arrays
                return make([operators.scalar(value) for value in values], dtype, *args, **options)
        rows = np.empty(len(values), object)
        for position, row in enumerate(values):
            rows[position] = row
        return rows

    return build


_as_array = _with_ragged_rows(np.asanyarray)


def _taking_ragged_rows(function: Function) -> Function:
    def call(*args: Any, **options: Any) -> Any:
        plain = (_as_array(each) if type(each) is list else each for each in args[:1])
        return function(*plain, *args[1:], **options)

    return call


def _save(file: Any, arr: Any, allow_pickle: bool = True, fix_imports: bool = True) -> None:
    np.save(file, _as_array(arr), allow_pickle)


def _saving_arrays(save: Function) -> Function:
    return lambda file, *args, **named: save(
        file, *map(_as_array, args), **{name: _as_array(value) for name, value in named.items()}
    )


def _giving_floats(function: Function, x: Any, *args: Any, **options: Any) -> Any:
    """`np.ceil(7) / 2` was 3.5."""
    result = function(x, *args, **options)
    dtype = getattr(result, "dtype", np.dtype(float))
    return result.astype(np.promote_types(dtype, "f2")) if dtype.kind in "iub" else result


def _unique(ar: Any, *args: Any, **options: Any) -> Any:
    """Its inverse was flat."""
    is_flattened = len(args) < 4 and options.get("axis") is None
    ar = _as_array(ar)
    return np.unique(
        ar.ravel() if is_flattened and type(ar) is np.ndarray else ar, *args, **options
    )


def _issubdtype(arg1: Any, arg2: Any) -> bool:
    """`float` stood for every size of float."""
    is_numpys = isinstance(arg2, type) and issubclass(arg2, np.generic)
    return np.issubdtype(arg1, arg2 if is_numpys else np.dtype(arg2).type.__mro__[1])


def _frombuffer(buffer: Any, dtype: Any = float, count: int = -1, offset: int = 0) -> Any:
    if isinstance(buffer, str) and count >= 0 and offset >= 0:
        # Programs step through a whole file with this: convert only the part that is read.
        buffer, offset = buffer[offset : offset + count * np.dtype(dtype).itemsize], 0
    return np.frombuffer(to_bytes(buffer), dtype, count, offset)


def _fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
    if sep:
        return np.fromstring(string, dtype, count, sep=sep)
    return np.frombuffer(to_bytes(string), dtype, count).copy()


def _fromfile(file: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
    if sep or not isinstance(file, File):
        return np.fromfile(file, dtype, count, sep)
    # NumPy now needs a file that it can seek in, and programs give it pipes.
    size = np.dtype(dtype).itemsize
    data = binary_stream(file).read(count * size if count >= 0 else -1)
    return np.frombuffer(data, dtype, len(data) // size).copy()


def _load_array(stream: Any) -> Any:
    """A `.npy` stream; an array of objects is an old pickle."""
    version = np.lib.format.read_magic(stream)
    first = version == (1, 0)
    header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    return pickles.load(stream) if header(stream)[2].hasobject else None


def _as_strings(array: Any) -> Any:
    is_bytes = isinstance(array, np.ndarray) and array.dtype.kind == "S"
    return np.char.decode(array, "ascii", "surrogateescape") if is_bytes else array


class _Archive(np.lib.npyio.NpzFile):
    def __getitem__(self, key: str) -> Any:
        if f"{key}.npy" in self.zip.namelist():  # type: ignore[union-attr]
            with self.zip.open(f"{key}.npy") as member:  # type: ignore[union-attr]
                if (objects := _load_array(member)) is not None:
                    return objects
        return _as_strings(super().__getitem__(key))


def _load(file: Any, mmap_mode: Any = None, *args: Any, **options: Any) -> Any:
    if mmap_mode is not None:
        return np.load(file, mmap_mode)
    if not hasattr(file, "read"):
        with open(file, "rb") as opened:
            if opened.read(2) != b"PK":
                opened.seek(0)
                return _load(opened)
        return _Archive(open(file, "rb"), own_fid=True)
    stream = binary_stream(file)
    start = stream.tell()
    magic = stream.read(len(np.lib.format.MAGIC_PREFIX))
    stream.seek(start)
    if magic.startswith(b"PK"):
        return _Archive(stream)
    if magic != np.lib.format.MAGIC_PREFIX:
        return pickles.load(stream)
    if (objects := _load_array(stream)) is not None:
        return objects
    stream.seek(start)
    return _as_strings(np.load(stream))


def _reading_text(read: Function) -> Function:
    def call(source: Any, dtype: Any = float, *args: Any, **options: Any) -> Any:
        options.setdefault("encoding", "utf-8")
        if not isinstance(source, str):
            return read(source, _dtype(dtype), *args, **options)
        with _OPENERS.get(source.rpartition(".")[2], open)(source, "rb") as stream:
            return read(iter(File.around(stream)), _dtype(dtype), *args, **options)

    return call


def _savetxt(file: Any, *args: Any, **options: Any) -> None:
    if not isinstance(file, str) or file.endswith(".gz"):
        return np.savetxt(file, *args, **options)
    with File(file, "w") as opened:
        return np.savetxt(opened, *args, **options)


def _of_sequence(join: Function) -> Function:
    def call(arrays: Any, *args: Any, **options: Any) -> Any:
        return join(list(arrays) if isinstance(arrays, Iterator) else arrays, *args, **options)

    return call


def _divide(left: Any, right: Any, *args: Any, **options: Any) -> Any:
    is_integral = np.result_type(np.asarray(left), np.asarray(right)).kind in "iub"
    return (np.floor_divide if is_integral else np.divide)(left, right, *args, **options)


def _linspace(start: Any, stop: Any, num: Any = 50, *args: Any, **options: Any) -> Any:
    return np.linspace(start, stop, int(num), *args, **options)


class _Casts:
    def __getitem__(self, dtype: Any) -> Function:
        return lambda values: np.asarray(values).astype(dtype)


def _sum(a: Any, *args: Any, **options: Any) -> Any:
    return sum(a) if isinstance(a, Iterator) else np.sum(a, *args, **options)


def _reshape(a: Any, newshape: Any, order: Any = "C") -> Any:
    return np.reshape(a, newshape, order=order)


@adapts("numpy")
def adapt_numpy(numpy: Any) -> Names:
    names = {old: getattr(np, new) for old, new in _RENAMED.items()}
    names.update(
        NINF=-np.inf,
        NZERO=-0.0,
        PZERO=0.0,
        alen=len,
        argsort=indexing.argsort,
        ascontiguousarray=indexing.wrapping_around(np.ascontiguousarray),
        asfarray=lambda a, dtype=float: np.asarray(a, np.promote_types(dtype, np.float16)),
        asscalar=lambda a: a.item(),
        cast=_Casts(),
        divide=_divide,
        frombuffer=_frombuffer,
        fromfile=_fromfile,
        fromstring=_fromstring,
        full=indexing.wrapping_around(np.full, 1),
        full_like=indexing.wrapping_around(np.full_like, 1),
        genfromtxt=_reading_text(np.genfromtxt),
        histogram=renaming(np.histogram, normed="density"),
        in1d=lambda a, b, **options: np.isin(np.ravel(a), b, **options),
        issubdtype=_issubdtype,
        issubsctype=lambda a, b: np.issubdtype(getattr(a, "dtype", a), b),
        linspace=_linspace,
        load=_load,
        loads=pickles.loads,
        loadtxt=_reading_text(np.loadtxt),
        math=math,
        msort=functools.partial(np.sort, axis=0),
        percentile=renaming(np.percentile, interpolation="method"),
        reshape=_reshape,
        save=_save,
        unique=_unique,
        savetxt=_savetxt,
        sctypes=_SCALAR_TYPES,
        set_printoptions=_set_printoptions,
        sum=_sum,
        trapz=getattr(np, "trapezoid", None) or numpy.trapz,
    )
    for name in ("array", "asanyarray", "asarray"):
        names[name] = _with_ragged_rows(indexing.wrapping_around(getattr(np, name)))
    names |= each(
        lambda function: functools.partial(_giving_floats, function), np, "ceil fix floor trunc"
    )
    names |= each(_saving_arrays, np, "savez savez_compressed")
    names |= each(_taking_ragged_rows, np, "array_split delete shape size split take")
    for name in ("column_stack", "dstack", "hstack", "stack", "vstack"):
        names[name] = _of_sequence(getattr(np, name))
    for name in ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning"):
        names[name] = getattr(np.exceptions, name, None) or getattr(np, name)
    present = (name for name in np.__all__ if name in vars(np) or name in ("fft", "random", "ma"))
    exported = {*present, *names, "linalg"} - _NOT_EXPORTED
    return {**names, **_BUILTIN_ALIASES, "__all__": [name for name in exported if name[0] != "_"]}


@adapts("numpy.random")
def adapt_numpy_random(random: Any) -> Names:
    return each(_taking_ragged_rows, random, "choice permutation")


@adapts("numpy.lib")
def adapt_numpy_lib(lib: Any) -> Names:
    return {"pad": np.pad}


@adapts("pylab")
def adapt_pylab(pylab: Any) -> Names:
    names = adapt_numpy(np) | plots.adapt_pyplot(pylab)
    exported = {*vars(pylab), *names} - _NOT_EXPORTED - {"bytes"}
    return {**names, "__all__": [name for name in exported if name[0] != "_"]}


def _set_printoptions(*args: Any, **options: Any) -> None:
    threshold = options.get("threshold", 0)
    if isinstance(threshold, str) or threshold != threshold:  # NaN, for "print everything"
        options["threshold"] = math.inf
    np.set_printoptions(*args, **options)


@adapts("PIL")
def adapt_pil(package: Any) -> Names:
    return {"Image": adapted("PIL.Image")}


@adapts("PIL.Image")
def adapt_pil_image(image: Any) -> Names:
    def frombytes(mode: str, size: Any, data: Any, *args: Any) -> Any:
        return image.frombytes(mode, size, to_bytes(data), *args)

    filters = image.Resampling
    return dict(
        ANTIALIAS=filters.LANCZOS,
        CUBIC=filters.BICUBIC,
        LINEAR=filters.BILINEAR,
        **dict.fromkeys(("frombytes", "fromstring"), frombytes),
    )
