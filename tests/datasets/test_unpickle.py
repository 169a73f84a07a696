import gzip
import os
import pickle
from collections import OrderedDict

import numpy as np
import pytest

from paddle_compat.datasets import FormatError, read_pickle, unpickle
from paddle_compat.datasets.unpickle import UnpickleError, load_pickle
from support.data_files import memory_cap, python2_pickle, write

ARRAYS = [
    np.arange(250, 256, dtype=np.uint8),
    np.arange(6, dtype=">i4").reshape(2, 3),
    np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    np.arange(24.0).reshape(2, 3, 4).transpose(1, 0, 2),
    np.empty((0, 3), np.float32),
    np.array(["cat", "horse"]),
    np.array([b"cat"]),
    np.array(["cat", 1], object),
    np.array([True, False]),
]


class Call:
    def __init__(self, function, *arguments, state=None):
        self.reduced = function, arguments, state

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("protocol", range(6))
def test_plain_data_comes_back_in_every_protocol(tmp_path, protocol):
    plain = [
        {1, 2},
        frozenset("a"),
        OrderedDict(a=1),
        b"",
        b"\xff",
        bytearray(b"x"),
        {(1, 2): None},
    ]
    plain += [np.float32(1.5), np.int64(3), np.str_("a"), 2**80]
    path = write(tmp_path / "p", pickle.dumps([plain, ARRAYS, ARRAYS], protocol))
    loaded, arrays, same_arrays = load_pickle(path)
    assert loaded == plain
    assert list(map(type, loaded)) == list(map(type, plain))
    assert arrays is same_arrays
    for array, original in zip(arrays, ARRAYS, strict=True):
        np.testing.assert_array_equal(array, original)
        assert array.dtype.kind == original.dtype.kind
        assert array.flags.writeable


def test_what_python_2_wrote_in_protocol_0(tmp_path):
    text = (
        b"(dp1\nS'data'\np2\ncnumpy.core.multiarray\n_reconstruct\np3\n(cnumpy\nndarray\np4\n(I0\n"
        b"tS'b'\ntRp5\n(I1\n(I1\nI2\ntcnumpy\ndtype\np6\n(S'u1'\nI0\nI1\ntRp7\n(I3\nS'|'\nNNNI-1\n"
        b"I-1\nI0\ntbI00\nS'\\xff\\x80'\ntbs."
    )
    assert read_pickle(write(tmp_path / "p", text)).arrays()[0].tolist() == [[255, 128]]


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_cannot_run_code(tmp_path, protocol):
    marker = tmp_path / "ran"
    path = write(tmp_path / "p", pickle.dumps({"data": Call(os.mkdir, str(marker))}, protocol))
    with pytest.raises(UnpickleError, match=r"p, byte \d+: .*mkdir; only plain data"):
        load_pickle(path)
    assert not marker.exists()


def array_with_state(*state):
    function, arguments, _ = np.empty(0).__reduce__()
    return python2_pickle(Call(function, *arguments, state=(1, *state)))


MISUSES = {
    "array from pointers": pickle.dumps(Call(np.ndarray, (1,), "O", bytes(8))),
    "huge array": pickle.dumps(Call(np.ndarray, (2**31,))),
    "huge state": array_with_state((2**31,), np.dtype("f4"), False, b"1234"),
    "short object list": array_with_state((9,), np.dtype("O"), False, [1]),
    "objects from bytes": array_with_state((1,), np.dtype("O"), False, bytes(8)),
    "structured dtype": pickle.dumps(np.zeros(1, "i4,O")),
    "huge bytes": pickle.dumps(Call(bytes, 2**31)),
    "huge bytearray": b"\x80\x05\x96" + (2**31).to_bytes(8, "little"),
    "huge string": b"\x80\x02T\xff\xff\xff\x7fabc",
    "huge frame": b"\x80\x04\x95" + (2**40).to_bytes(8, "little"),
    "other codec": b"\x80\x02c_codecs\nencode\nU\x01aU\x05rot13\x86R.",
    "instance": b"(inumpy\nndarray\n.",
    "dotted name": b"\x80\x04\x8c\x05numpy\x8c\x0fdtype.__class__\x93.",
    "state of a list": b"\x80\x02]}b.",
    "deep key": b"\x80\x02}N" + b"\x85" * 20_000 + b"Ns.",
    "shared key": b"\x80\x02}N" + b"2\x86" * 60 + b"Ns.",
    "repeated string": b"\x80\x02c_codecs\nencode\nq\x00T\x00\x00\x01\x00"
    + bytes(65536)
    + b"U\x06latin1\x86q\x01"
    + b"h\x00h\x01R" * 20_000
    + b".",
}


@pytest.mark.parametrize("content", MISUSES.values(), ids=MISUSES)
def test_misuse_of_allowed_names_is_refused_cheaply(tmp_path, content):
    path = write(tmp_path / "p", content)
    with memory_cap(16), pytest.raises(UnpickleError):
        load_pickle(path)


def test_a_dtype_cannot_lie_about_its_flags(tmp_path):
    liar = Call(np.dtype, "O8", 0, 1, state=(3, "|", None, None, None, -1, -1, 0))
    assert load_pickle(write(tmp_path / "p", pickle.dumps(liar))).hasobject


def test_a_huge_memo_index_costs_nothing(tmp_path):
    path = write(tmp_path / "p", b"\x80\x02K\x07r\xff\xff\xff\x7f.")
    with memory_cap(16):
        assert load_pickle(path) == 7


def test_the_number_of_objects_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(unpickle, "MAX_STEPS", 1000)
    with pytest.raises(UnpickleError, match="more than 1000 objects"):
        load_pickle(write(tmp_path / "p", gzip.compress(b"\x80\x02" + b"N" * 10**6)))


def test_lists_that_stand_for_a_huge_array(tmp_path):
    rows, cycle = [[[0] * 2000] * 2000] * 2000, []
    cycle.append(cycle)
    for data in (rows, cycle):
        path = write(tmp_path / "p", pickle.dumps({"data": data}))
        with memory_cap(16), pytest.raises(FormatError, match="not an array of numbers"):
            read_pickle(path)
