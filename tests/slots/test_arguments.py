"""Arguments, on every device."""

import pytest

from paddle_compat._native import Arguments, IVector, Matrix
from paddle_compat.errors import RangeError

MATRIX_PARTS = ["Value", "Grad", "In"]
HOST_PARTS = ["SequenceStartPositions", "SubSequenceStartPositions", "SequenceDim"]
PARTS = [*MATRIX_PARTS, "Ids", *HOST_PARTS]


def example():
    batch = Arguments.createArguments(3)
    batch.setSlotValue(0, Matrix.createDense(range(6), 3, 2))
    batch.setSlotSequenceStartPositions(0, IVector.create([0, 1, 3]))
    batch.setSlotIds(1, IVector.create([4, 5]))
    return batch


@pytest.mark.parametrize("part", PARTS)
def test_a_part_is_none_until_it_is_set_and_then_shared(device, part):
    batch = Arguments.createArguments(2)
    getter, setter = getattr(batch, f"getSlot{part}"), getattr(batch, f"setSlot{part}")
    assert getter(1) is None
    if part in MATRIX_PARTS:
        given, key = Matrix.createZero(1, 2), (0, 1)
    else:
        given, key = IVector.createZero(2, device.is_gpu and part == "Ids"), 1
    setter(1, given)
    getter(1)[key] = 7
    assert given.getData() == [0, 7]
    assert [name for name in PARTS if getattr(batch, f"getSlot{name}")(1) is not None] == [part]
    assert getter(0) is None


@pytest.mark.parametrize("part", HOST_PARTS)
def test_positions_from_a_gpu_are_kept_on_the_host(gpu, part):
    batch = Arguments.createArguments(1)
    getattr(batch, f"setSlot{part}")(0, IVector.create([0, 2], True))
    assert getattr(batch, f"getSlot{part}")(0).toNumpyArrayInplace().tolist() == [0, 2]


@pytest.mark.parametrize("part", PARTS)
def test_a_bad_slot_or_a_wrong_part_is_an_error(part):
    batch = Arguments.createArguments(1)
    matrix, ids = Matrix.createZero(1, 1), IVector.createZero(1)
    right, wrong = (matrix, ids) if part in MATRIX_PARTS else (ids, matrix)
    for index in [1, -1]:
        with pytest.raises(RangeError, match=f"no slot {index} among 1"):
            getattr(batch, f"getSlot{part}")(index)
        with pytest.raises(RangeError):
            getattr(batch, f"setSlot{part}")(index, right)
    for given in [None, wrong, [1]]:
        with pytest.raises(TypeError, match=f"must be an? {type(right).__name__}, got"):
            getattr(batch, f"setSlot{part}")(0, given)


def test_a_slot_sees_its_ids_resized():
    batch, ids = Arguments.createArguments(1), IVector.create([1])
    batch.setSlotIds(0, ids)
    ids.copyFromNumpyArray([2, 3])
    assert batch.getSlotIds(0).getData() == [2, 3]


def test_sizes_count_rows_and_samples(device):
    batch = example()
    assert batch.getSlotNum() == len(batch) == 3
    assert [batch.getBatchSize(index) for index in range(3)] == [3, 2, 0]
    assert (batch.getBatchSize(), batch.num_samples) == (3, 2)


def test_sum_adds_the_values_of_all_slots(device):
    batch = example()
    sparse = Matrix.createSparse(1, 9, 2)
    sparse.sparseCopyFrom([0, 2], [1, 8])
    batch.setSlotValue(2, sparse)
    assert batch.sum() == 15 + 2


def test_frames():
    batch = example()
    batch.setSlotFrameHeight(0, 4)
    batch.setSlotFrameWidth(0, 6)
    assert (batch.getSlotFrameHeight(), batch.getSlotFrameWidth()) == (4, 6)
    assert (batch.getSlotFrameHeight(1), batch.getSlotFrameWidth(1)) == (0, 0)
    with pytest.raises(ValueError, match="negative"):
        batch.setSlotFrameWidth(0, -1)


def test_unpacking_and_items():
    batch = example()
    values, ids, nothing = batch
    assert (values.shape, ids.getData(), nothing) == ((3, 2), [4, 5], None)
    assert batch[-2].getData() == batch[1].getData() == batch[1:2][0].getData() == [4, 5]
    for index in [3, -4]:
        with pytest.raises(RangeError, match=f"no slot {index}"):
            batch[index]
    with pytest.raises(TypeError, match="setSlotValue"):
        batch[0] = values


def test_names():
    batch = example()
    with pytest.raises(KeyError, match="as a dict"):
        batch["label"]
    batch._label(["words", "label"], 1)
    assert (batch.names, batch.num_samples) == (("words", "label"), 1)
    assert batch["label"].getData() == [4, 5]
    with pytest.raises(KeyError, match=r"'lable'.*words, label"):
        batch["lable"]
    assert "words = Matrix 3x2 on cpu in 2 sequences; label = IVector of 2" in repr(batch)


def test_resize_keeps_the_first_slots_and_forgets_the_rest():
    batch = example()
    batch._label(["words", "label"], 1)
    batch.resize(1)
    batch.resize(2)
    assert (batch[0].shape, batch[1], batch.names) == ((3, 2), None, ("words",))
    batch.resize(0)
    assert (len(batch), batch.names, batch.num_samples, batch.sum()) == (0, (), 0, 0)
    assert batch, "old programs test a batch for None by its truth"


def test_to_moves_the_values_and_keeps_the_rest(gpu):
    batch = example().to("cpu")
    batch._label(["words", "label"], 1)
    moved = batch.to(gpu.name)
    assert [batch[0].device, moved["words"].device, moved[1].device] == ["cpu", gpu.name, gpu.name]
    assert moved.getSlotSequenceStartPositions(0).device == "cpu"
    assert (moved.num_samples, moved.sum(), moved[1].getData()) == (1, 15, [4, 5])
