"""What the slot classes accept as numbers, arrays and sizes, and how they refuse the rest."""

import array
import collections
import decimal
import fractions

import numpy as np
import pytest

from paddle_compat._native import Arguments, IVector, Matrix, Vector

DTYPES = ["?", "u1", "i1", "i2", "u4", "i4", "i8", "u8", "f2", "f4", "f8", "g", ">f4", ">i4", "O"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", [Vector, IVector])
def test_every_real_dtype_and_stride_is_converted(kind, dtype):
    source = np.arange(12).astype(dtype)[::-3]
    expected = [int(value) for value in source]
    assert kind.create(source).getData() == expected
    assert kind.create(list(source)).getData() == expected
    assert kind.createVectorFromNumpy(source).getData() == expected


def test_fortran_order_and_unaligned_arrays_are_converted():
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    unaligned = np.frombuffer(b"\0" + values.tobytes(), np.float32, offset=1).reshape(2, 3)
    for source in [np.asfortranarray(values), unaligned]:
        assert Matrix.createDenseFromNumpy(source).getData() == list(range(6))


@pytest.mark.parametrize(
    "make",
    [
        tuple,
        iter,
        bytearray,
        collections.deque,
        lambda values: array.array("h", values),
        lambda values: memoryview(np.array(values)),
        lambda values: map(np.array, values),
        lambda values: map(fractions.Fraction, values),
        lambda values: map(decimal.Decimal, values),
        lambda values: map(float, values),
        Vector.create,
    ],
)
def test_any_iterable_of_numbers_is_accepted(make):
    assert IVector.create(make([3, 7, 0])).getData() == [3, 7, 0]
    assert Matrix.createDense(make([3, 7, 0]), 1, 3).getData() == [3, 7, 0]


@pytest.mark.parametrize("count", [0, 16, 17, 1000])
def test_an_iterator_of_unknown_length_is_read_whole(count):
    assert IVector.create(value for value in range(count)).getData() == list(range(count))


def test_r1_numpy_integers_are_ids():
    assert IVector.create([np.int32(3), np.int64(7), np.uint8(0)]).getData() == [3, 7, 0]


def test_r2_create_dense_converts_numbers_and_names_a_bad_element():
    for data in [[np.float32(value) for value in (1, 2, 3, 4)], np.array([1.0, 2, 3, 4])]:
        expected = np.array([[1, 2], [3, 4]], np.float32)
        np.testing.assert_array_equal(Matrix.createDense(data, 2, 2), expected, strict=True)
    with pytest.raises(TypeError, match=r"element 2 of data must be a number, got 'x' \(str\)"):
        Matrix.createDense([1, 2, "x", 4], 2, 2)


@pytest.mark.parametrize(
    "bad",
    [None, "1", b"1", np.str_("1"), 1j, np.complex64(1), [1], np.ones(1), np.timedelta64(1, "s")],
    ids=repr,
)
@pytest.mark.parametrize("kind", [Vector, IVector])
def test_what_is_no_real_number_is_refused_by_position(kind, bad):
    with pytest.raises(TypeError, match="element 1 of data"):
        kind.create([0, bad])


@pytest.mark.parametrize("dtype", ["U3", "S3", "c8", "m8[s]", "i4,i4"])
def test_an_array_of_other_things_is_refused(dtype):
    with pytest.raises(TypeError, match="element 0 of data"):
        Vector.createVectorFromNumpy(np.ones(2, dtype))


@pytest.mark.parametrize("wrap", [list, np.array])
@pytest.mark.parametrize(
    ("kind", "value", "error"),
    [
        (IVector, 1.5, ValueError),
        (IVector, float("nan"), ValueError),
        (IVector, float("inf"), ValueError),
        (IVector, 2**31, OverflowError),
        (IVector, -(2**31) - 1, OverflowError),
        (IVector, 2**63 + 1, OverflowError),
        (IVector, 10**400, OverflowError),
        (Vector, 1e39, OverflowError),
        (Vector, -(10**400), OverflowError),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_value_that_does_not_fit_is_never_wrapped_or_cut(kind, value, error, wrap):
    with pytest.raises(error, match="element 1 of data"):
        kind.create(wrap([0, value]))
    with pytest.raises(error):
        kind.createZero(1)[0] = value


@pytest.mark.parametrize("wrap", [list, np.array])
def test_the_extremes_fit(wrap):
    assert IVector.create(wrap([-(2**31), 2**31 - 1])).getData() == [-(2**31), 2**31 - 1]
    floats = [float("-inf"), float("nan"), float(np.finfo(np.float32).max)]
    np.testing.assert_array_equal(Vector.create(wrap(floats)), floats)


@pytest.mark.parametrize("data", [None, 3, 1.5, "123", b"123", {1: 2}, {1, 2}, object()], ids=type)
def test_what_is_no_ordered_collection_is_refused(data):
    with pytest.raises(TypeError, match="data must be a list or an array"):
        Vector.create(data)


def test_the_number_of_dimensions_is_checked():
    with pytest.raises(ValueError, match=r"2 dimensions, got shape \(4,\)"):
        Matrix.createDenseFromNumpy(np.zeros(4))
    for create in [Vector.create, Vector.createVectorFromNumpy]:
        with pytest.raises(ValueError, match=r"1 dimension, got shape \(2, 2\)"):
            create(np.zeros((2, 2)))


class FreshArray:
    def __array__(self, dtype=None, copy=None):
        return np.zeros(4, np.float32)


@pytest.mark.parametrize(
    ("data", "error", "reason"),
    [
        (np.zeros(4), TypeError, "float32 arrays .* got float64"),
        (np.zeros(4, ">f4"), TypeError, "got >f4"),
        (np.zeros(4, np.float32)[::2], ValueError, "contiguous"),
        (np.frombuffer(bytes(16), np.float32), ValueError, "read-only"),
        ([1.0], TypeError, "only an array"),
        (FreshArray(), TypeError, "only an array"),
    ],
)
def test_sharing_that_is_impossible_is_an_error(data, error, reason):
    with pytest.raises(error, match=f"{reason}.*copy=True"):
        Vector.createCpuVectorFromNumpy(data, False)


def test_sizes_are_any_whole_numbers():
    assert Matrix.createZero(np.int64(2), 6 / 2).shape == (2, 3)
    for size, error in [(-1, ValueError), (2.5, ValueError), ("2", TypeError), (None, TypeError)]:
        with pytest.raises(error, match="width must"):
            Matrix.createZero(1, size)


def test_use_gpu_is_a_truth_value_and_no_device_name():
    assert not Vector.createZero(1, np.False_).isGpu()
    with pytest.raises(TypeError, match="useGpu must be True or False, got 'cpu'"):
        Vector.createZero(1, "cpu")


def test_a_list_that_changes_size_while_it_is_read_is_refused():
    class Shrinks:
        def __float__(self):
            data.clear()
            return 1.0

    data = [Shrinks(), 2.0, 3.0]
    with pytest.raises(RuntimeError, match="changed size"):
        Vector.create(data)


def test_an_exception_from_the_data_reaches_the_caller():
    class Raises:
        def __index__(self):
            raise KeyError("mine")

    def generator():
        yield 1
        raise KeyError("mine")

    for call in [
        lambda: IVector.create([Raises()]),
        lambda: IVector.create(generator()),
        lambda: IVector.createZero(1)[Raises()],
        lambda: Arguments.createArguments(Raises()),
    ]:
        with pytest.raises(KeyError, match="mine"):
            call()
