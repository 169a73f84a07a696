import gc
import pickle
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Arguments, DataProviderConverter, SampleError, UnsupportError
from paddle_compat.feeding.provider import wrapper as old
from support.feeding import ids, read_slot

PAIR = [pc.dense_vector(2), pc.integer_value(5)]


def test_r36_data_follows_the_flag(device):
    batch = DataProviderConverter(PAIR)([([1, 2], 3)])
    assert [slot.device for slot in batch] == [device.name] * 2
    assert (read_slot(batch)[0], ids(batch, 1)) == ([[1, 2]], [3])


def test_one_converter_follows_a_change_of_the_flag(gpu):
    convert = DataProviderConverter(PAIR)
    assert convert([([1, 2], 3)])[0].isGpu()
    pc.initPaddle("--use_gpu=0")
    assert not convert([([1, 2], 3)])[0].isGpu()


def test_an_empty_batch(device):
    batch = DataProviderConverter([*PAIR, pc.sparse_float_vector_sequence(3)])([])
    assert (batch[0].shape, ids(batch, 1), read_slot(batch, 2)) == ((0, 2), [], ([], [0], None))


def test_a_generator_and_extra_fields():
    batch = DataProviderConverter(PAIR).convert(([i, i], i % 5, "extra") for i in range(1000))
    assert read_slot(batch)[0] == [[i, i] for i in range(1000)]


def test_a_given_argument_is_refilled_but_not_on_an_error():
    convert, argument = DataProviderConverter(PAIR), Arguments.createArguments(5)
    assert convert([([1, 2], 3)], argument) is argument
    first = np.asarray(argument[0])
    convert(dat=[([5, 6], 4)], argument=argument)
    with pytest.raises(SampleError):
        convert([([7, 8], 0), ([9], 0)], argument)
    assert (len(argument), read_slot(argument)[0], first.tolist()) == (2, [[5, 6]], [[1, 2]])


def test_an_image_may_have_any_size_but_a_batch_has_one():
    convert = DataProviderConverter([pc.dense_vector(4)])
    batch = convert([(np.ones((2, 3, 5)),)] * 2)
    assert (batch[0].shape, batch.getSlotFrameHeight(), batch.getSlotFrameWidth()) == (
        (2, 30),
        3,
        5,
    )
    batch = convert([([1, 2, 3, 4],)])
    assert (batch[0].shape, batch.getSlotFrameHeight()) == ((1, 4), 0)
    for other in (np.ones((2, 5, 3)), np.ones(4), np.ones((1, 3, 5))):
        with pytest.raises(SampleError, match=r"sample 1, slot 0 .*like the rest of the batch"):
            convert([(np.ones((2, 3, 5)),), (other,)])
    with pytest.raises(SampleError, match="expected 4 values, got 5"):
        convert([(np.ones(5),)])


def test_loose_ranges_warn_once_but_int32_is_a_limit():
    convert = DataProviderConverter([pc.integer_value(2), pc.sparse_binary_vector(2)])
    with pytest.warns(UserWarning, match=r"sample 1, slot 0 .*0 to 1 .*got 7") as caught:
        batch = convert([(0, [1, 1]), (7, [9]), (-1, [])])
    assert len(caught) == 1
    assert (ids(batch), read_slot(batch, 1)[0]) == ([0, 7, -1], [[1, 1], [9], []])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        convert([(8, [8])])
    with pytest.raises(SampleError, match="got 2147483648"):
        convert([(2**31, [])])


def test_a_view_outlives_its_batch_and_its_converter():
    convert = DataProviderConverter(PAIR)
    views = [np.asarray(convert([([i, i], 0)])[0]) for i in range(20)]
    del convert
    gc.collect()
    DataProviderConverter(PAIR)([([-1, -1], 0)])
    assert [view.tolist() for view in views] == [[[i, i]] for i in range(20)]


def test_threads_share_a_converter(device):
    convert = DataProviderConverter([pc.integer_value_sequence(100)])

    def samples(number):
        for _ in range(5):
            time.sleep(0.0001)  # lets the others in, in mid-batch
            yield ([number] * number,)

    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda number: convert(samples(number)), range(40)))
    assert [ids(batch) for batch in batches] == [[number] * number * 5 for number in range(40)]


def test_a_converter_can_be_pickled_after_use():
    convert = DataProviderConverter(PAIR)
    convert([([1, 2], 3)])
    assert ids(pickle.loads(pickle.dumps(convert))([([1, 2], 4)]), 1) == [4]


def test_bad_calls():
    with pytest.raises(TypeError, match="iterable of samples"):
        DataProviderConverter(PAIR)(None)
    with pytest.raises(TypeError, match="argument must be an Arguments"):
        DataProviderConverter(PAIR)([], [])


def test_the_wrapper_converter_and_the_older_slot_names():
    header = [old.DenseSlot(1), old.IndexSlot(9), old.SparseNonValueSlot(4), old.SparseValueSlot(4)]
    plain = old.DataProviderWrapperConverter(False, header)([([0.5], 3, [1, 2], [(0, 2.0)])])
    assert [read_slot(plain, slot)[0] for slot in range(4)] == [[[0.5]], [3], [[1, 2]], [[(0, 2)]]]
    sequences = old.DataProviderWrapperConverter(True, header[1:2]).convert([([1, 2],), ([3],)])
    assert read_slot(sequences) == ([1, 2, 3], [0, 2, 3], None)
    assert sequences.getSlotSequenceDim(0).getData() == [2, 1]
    with pytest.raises(UnsupportError, match="StringSlot"):
        old.StringSlot(1)
