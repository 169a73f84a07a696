"""What the packer takes and what it refuses, with the inputs that broke other tools."""

import collections
import decimal
import fractions
import itertools
import sys

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import DataProviderConverter, Feeder, SampleError
from support.feeding import read_slot


def pack(input_type, *fields):
    return Feeder([(field,) for field in fields], [input_type], batch_size=99).next_batch()[0]


def steps(input_type, *fields):
    return read_slot(pack(input_type, *fields))[0]


def test_r1_numpy_integers_are_ids():
    assert steps(pc.integer_value(10), np.int32(3), np.int64(7), np.uint8(0)) == [3, 7, 0]


def test_other_whole_numbers_are_ids():
    labels = (True, np.True_, 2.0, np.array([3]), np.array(4.0), decimal.Decimal(5), 2**31 - 1)
    assert steps(pc.integer_value(2**40), *labels) == [1, 1, 2, 3, 4, 5, 2**31 - 1]


def test_r7_a_lone_sparse_entry():
    batch = pack(pc.sparse_binary_vector(5000), [42])
    assert batch[0].shape == (1, 5000)
    assert read_slot(batch)[0] == [[42]]


@pytest.mark.parametrize("form", [list, np.array])
def test_r10_dense_sequences(form):
    batch = pack(pc.dense_vector_sequence(3), form([[1, 2, 3], [4, 5, 6]]), form([[7, 8, 9]]))
    assert read_slot(batch) == ([[1, 2, 3], [4, 5, 6], [7, 8, 9]], [0, 2, 3], None)


def test_r11_sub_sequences():
    batch = pack(pc.integer_value_sub_sequence(9), [[1, 2], [3]], [[4, 5, 6]])
    assert read_slot(batch) == ([1, 2, 3, 4, 5, 6], [0, 3, 6], [0, 2, 3, 6])


def test_r12_empty_sequences():
    words = pc.integer_value_sequence(5)
    assert read_slot(pack(words, [1, 2], [], [3])) == ([1, 2, 3], [0, 2, 2, 3], None)
    assert read_slot(pack(words, [])) == ([], [0, 0], None)


def test_r13_dict_samples_need_named_types():
    samples = [{"y": 1, "x": [0.5, 2.0]}, collections.ChainMap({"x": [1, 1]}, {"y": 0})]
    types = {"x": pc.dense_vector(2), "y": pc.integer_value(2)}
    [batch] = Feeder(samples, types, batch_size=2)
    assert read_slot(batch, 0)[0] == [[0.5, 2.0], [1, 1]]
    assert batch["y"].getData() == [1, 0]
    with pytest.raises(SampleError, match="dict samples need named input types"):
        list(Feeder(samples, list(types.values()), batch_size=2))
    with pytest.raises(SampleError, match=r"sample 0, slot 1 'y' .*missing, with \['x'\]"):
        list(Feeder([{"x": [1, 2]}], types, batch_size=2))


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_other_forms_of_rows():
    assert steps(pc.dense_vector(1), 2.5, fractions.Fraction(1, 4)) == [[2.5], [0.25]]
    rows = steps(
        pc.dense_vector(2), b"\x01\xff", range(2), np.matrix([3, 4]), np.array([2, 0], "?")
    )
    assert rows == [[1, 255], [0, 1], [3, 4], [1, 0]]
    assert steps(pc.sparse_binary_vector(9), {4}) == [[4]]
    record = np.array([(3, 1.5)], "i4,f4")
    rows = steps(pc.sparse_float_vector(9), {4: 0.5}, zip([1], [2], strict=True), record)
    assert rows == [[(4, 0.5)], [(1, 2.0)], [(3, 1.5)]]


def test_an_image_is_flattened_in_row_major_order_and_sets_the_frame():
    image = np.arange(24, dtype="u1").reshape(3, 4, 2).transpose(2, 0, 1)
    batch = pack(pc.dense_vector(24), image, image.tolist(), list(image), image.ravel())
    assert read_slot(batch)[0] == [image.ravel().tolist()] * 4
    assert (batch.getSlotFrameHeight(0), batch.getSlotFrameWidth(0)) == (3, 4)


@pytest.mark.parametrize(
    ("input_type", "good", "bad", "message"),
    [
        (pc.integer_value_sequence(10), [], [4, None, 2], "step 1: .* got None"),  # R3
        (pc.integer_value(3), 1, 3, "range 0 to 2 .*got 3"),  # R4
        (pc.integer_value(4), 1, 9, r"\(size 4\), got 9"),  # R6
        (pc.integer_value_sequence(4), [], [1, 4], r"step 1: .*\(size 4\), got 4"),
        (pc.sparse_binary_vector(4), [], [0, 6], r"entry 1: .*column .*\(size 4\), got 6"),
        (pc.sparse_float_vector(4), [], np.array([[0.5, 1]]), "entry 0: .*got 0.5"),
        (pc.sparse_float_vector(4), [], [(1, 2, 3)], r"entry 0: expected a \(column, value\) pair"),
        (pc.sparse_float_vector(4), [], [1], r"entry 0: expected a \(column, value\) pair, got 1"),
        (pc.sparse_float_vector(4), [], np.zeros(2), "pairs, got 2 values"),
        (pc.integer_value(4), 1, -1, "got -1"),
        (pc.integer_value(4), 1, 1.5, "got 1.5"),
        (pc.integer_value(4), 1, float("nan"), "got nan"),
        (pc.integer_value(4), 1, "1", r"got '1' \(str\)"),
        (pc.integer_value(4), 1, [1], r"got \[1\] \(list\)"),
        (pc.integer_value(2**40), 1, 2**31, "got 2147483648"),
        (pc.integer_value_sequence(4), [], np.array([0, 2**32 + 1]), "step 1: .*got 4294967297"),
        (pc.integer_value_sequence(4), [], np.array([-1], "i1"), "got -1"),
        (pc.integer_value_sequence(4), [], np.zeros((2, 2)), "one id a step, got 2x2 values"),
        (pc.integer_value_sequence(99), [], b"12", "a sequence of steps, got b'12'"),
        (pc.integer_value_sequence(4), [], 3, "a sequence of steps, got 3"),
        (pc.integer_value_sequence(4), [], {1, 2}, "a sequence of steps"),
        (pc.integer_value_sub_sequence(4), [], [[1], [2, 7]], "sub-sequence 1, step 1: .*got 7"),
        (pc.dense_vector(2), [0, 0], [1, 2, 3], "expected 2 values, got 3 values"),
        (pc.dense_vector(2), [0, 0], np.zeros(1, "f4"), "expected 2 values, got 1 value"),
        (pc.dense_vector(2), [0, 0], np.zeros((2, 2)), "expected 2 values, got 2x2 values"),
        (pc.dense_vector(2), [0, 0], [1, "2"], "element 1: expected a number, got '2'"),
        (pc.dense_vector(2), [0, 0], 1.0, "expected 2 values, got 1.0"),
        (pc.dense_vector(4), [0] * 4, [[1, 2], [3]], "element 1: expected 2 values"),
        (pc.dense_vector(6), np.zeros((2, 3)), np.zeros((3, 2)), "frames of 2x3 .*got 3x2"),
        (pc.dense_vector(1), [0], np.zeros((1, 1, 1, 1)), "at most 3 dimensions"),
        (pc.dense_vector_sequence(2), [], np.zeros((5, 3)), "step 0: expected 2 values, got 3"),
    ],
)
def test_an_error_names_the_sample_the_slot_and_the_value(input_type, good, bad, message):
    with pytest.raises(SampleError, match=rf"^sample 2, slot 0 .*{message}"):
        pack(input_type, good, good, bad)


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ((1,), "slot 1 .*expected 2 fields, got 1, so this one is missing"),
        ((1, 1, 1), "expected 2 fields, got 3"),
        (None, "expected a tuple, list or dict of 2 fields, got None"),
        ("11", "got '11'"),
    ],
)
def test_a_sample_has_one_field_a_slot(sample, message):
    with pytest.raises(SampleError, match=f"^sample 1.*{message}"):
        list(Feeder([(1, 1), sample], [pc.integer_value(2)] * 2, batch_size=1))


def test_a_bare_field_gets_a_hint():
    with pytest.raises(SampleError, match=r"yield \(field,\)"):
        list(Feeder([np.zeros(3)], [pc.dense_vector(3)], batch_size=1))


class Meddles:
    """A number that runs code when it is read."""

    def __init__(self, action):
        self._action = action

    def __index__(self):
        self._action()
        return 1


@pytest.mark.parametrize("change", [list.clear, lambda items: items.extend([0] * 1000)])
@pytest.mark.parametrize(
    ("input_type", "wrap"),
    [
        (pc.dense_vector(3), lambda number: number),
        (pc.dense_vector(3), lambda number: [number]),
        (pc.integer_value_sequence(3), lambda number: number),
        (pc.integer_value_sub_sequence(3), lambda number: [number]),
        (pc.sparse_binary_vector(3), lambda number: number),
        (pc.sparse_float_vector(3), lambda number: (number, 1)),
        (pc.dense_vector_sequence(1), lambda number: [number]),
    ],
)
def test_a_list_that_changes_size_while_it_is_read(input_type, wrap, change):
    for place in range(3):
        field = [wrap(1) for _ in range(3)]
        field[place] = wrap(Meddles(lambda field=field: change(field)))
        with pytest.raises(SampleError, match="keep its 3 items"):
            pack(input_type, field)


def test_an_index_that_raises_is_the_cause():
    with pytest.raises(SampleError, match=r"sample 0, slot 0 .*ZeroDivisionError") as caught:
        pack(pc.integer_value(3), Meddles(lambda: 1 / 0))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(SystemExit):
        pack(pc.integer_value(3), Meddles(sys.exit))


def test_packing_keeps_no_reference_to_a_sample():
    row, label = np.zeros(2), Meddles(lambda: None)
    convert = DataProviderConverter([pc.dense_vector(2), pc.integer_value_sequence(2)])
    before = sys.getrefcount(row), sys.getrefcount(label)
    convert([(row, [label])] * 5)
    with pytest.raises(SampleError):
        convert([(row, [label, row])])
    assert (sys.getrefcount(row), sys.getrefcount(label)) == before


@pytest.mark.parametrize(
    ("input_type", "field", "message"),
    [
        (pc.integer_value_sequence(3), itertools.repeat(1), "ends within 4194304 items"),
        (pc.integer_value_sequence(3), range(10**9), "at most 33554432 items"),
        (pc.integer_value_sequence(3), np.broadcast_to(1, 2**31), "at most 2147483647 items"),
        (pc.integer_value_sub_sequence(3), np.broadcast_to(1, (2**20, 2**20)), "at most 2147"),
        (pc.dense_vector_sequence(2**30), np.broadcast_to(np.uint8(1), (2**30, 2**30)), "at most"),
        (pc.dense_vector(2**31 - 1), [1.0], "expected 2147483647 values"),
    ],
)
def test_sizes_past_the_limits_are_refused_before_memory_is_spent(input_type, field, message):
    with pytest.raises(SampleError, match=f"sample 0, slot 0 .*{message}"):
        pack(input_type, field)


@pytest.mark.unsanitized
def test_a_slot_of_more_than_2_gib():
    width = 2**28 + 1
    rows = [(np.broadcast_to(np.uint8(value), width), value) for value in (1, 2)]
    types = [pc.dense_vector(width), pc.integer_value(3)]
    (matrix, labels), _ = Feeder(rows, types, batch_size=2).next_batch()
    assert np.asarray(matrix)[:, [0, -1]].tolist() == [[1, 1], [2, 2]]
    assert labels.getData() == [1, 2]


def test_large_rows_leave_no_gap_in_their_block():
    rows = [(np.broadcast_to(np.uint8(1), 2**22), 1)] * 10
    feeder = Feeder(rows, [pc.dense_vector(2**22), pc.integer_value(3)], batch_size=5)
    assert [labels._storage.offset for _, labels in feeder] == [5 * 2**24] * 2


def test_a_huge_batch_size_costs_nothing_until_samples_come():
    [batch] = Feeder([([1.0] * 999,)], [pc.dense_vector(999)], batch_size=2**31 - 1)
    assert batch[0].shape == (1, 999)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: [pc.dense_vector(2**31)], ValueError, "slot 0 .*width must be 1 to"),
        (lambda: [pc.dense_vector(0)], ValueError, "slot 0 .*width must be 1 to"),
        (lambda: [pc.dense_vector(-1)], ValueError, "negative"),
        (lambda: [pc.dense_vector(1.5)], TypeError, "whole number"),
        (lambda: [pc.dense_vector(1, seq_type=3)], ValueError, "seq_type"),
        (lambda: [pc.dense_vector], TypeError, "slot 0 needs an input type"),
        (lambda: pc.dense_vector(1), TypeError, "a list or a dict"),
        (list, ValueError, "1 to 65536 slots"),
    ],
)
def test_bad_input_types(make, error, message):
    with pytest.raises(error, match=message):
        DataProviderConverter(make())
