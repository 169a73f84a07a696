import copy
import pickle
from pathlib import Path

import pytest

from paddle_compat._native import Arguments, IVector, Matrix, Vector

FIXTURE = Path(__file__).parent / "fixtures" / "format_1.pickle"


def everything():
    """What the fixture holds."""
    batch = Arguments.createArguments(4)
    batch.setSlotValue(0, Matrix.createDense([1, 2, 3, 4, 5, 6], 3, 2))
    batch.setSlotGrad(0, Matrix.createDense([0.5], 3, 2))
    batch.setSlotIn(0, Matrix.createZero(0, 2))
    batch.setSlotFrameHeight(0, 1)
    batch.setSlotFrameWidth(0, 2)
    batch.setSlotIds(1, IVector.create([7, -8, 9]))
    batch.setSlotSequenceStartPositions(1, IVector.create([0, 3]))
    batch.setSlotSubSequenceStartPositions(1, IVector.create([0, 1, 3]))
    batch.setSlotSequenceDim(1, IVector.create([3, 1]))
    for index, values in [(2, []), (3, [0.25, 4])]:
        sparse = Matrix.createSparse(2, 9, 2, not values)
        sparse.sparseCopyFrom([0, 0, 2], [8, 1], values)
        batch.setSlotValue(index, sparse)
    batch._label(["image", "words", "tags", "weights"], 2)
    return batch, Vector.create([1.5, -2])


def contents(item):
    if isinstance(item, Arguments):
        getters = [name for name in dir(item) if name.startswith("getSlot")]
        getters.remove("getSlotNum")
        slots = [[contents(getattr(item, name)(i)) for name in getters] for i in range(len(item))]
        return item.names, item.num_samples, slots
    if isinstance(item, Matrix) and item.isSparse():
        arrays = [part.tolist() for part in item.to_csr()]
        return item.shape, item.device, item.getSparseValueType(), arrays
    if isinstance(item, Matrix | Vector | IVector):
        return type(item), item.shape, item.device, item.getData()
    return item


@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
def test_everything_comes_back_on_its_device(device, protocol):
    for item in everything():
        assert contents(pickle.loads(pickle.dumps(item, protocol))) == contents(item)


def test_a_stored_pickle_opens():
    stored = pickle.loads(FIXTURE.read_bytes())
    assert [contents(item) for item in stored] == [contents(item) for item in everything()]


def test_a_later_format_is_refused():
    restore, (_, *state) = Vector.create([1]).__reduce__()
    with pytest.raises(ValueError, match="format 2"):
        restore(2, *state)


def test_a_damaged_sparse_matrix_is_refused():
    restore, (*head, _, columns, values) = everything()[0]["tags"].__reduce__()
    with pytest.raises(ValueError, match="last row must end"):
        restore(*head, bytes(12), columns, values)


def test_a_deep_copy_of_a_batch_is_independent_and_a_shallow_one_shares(device):
    batch, _ = everything()
    deep, shallow = copy.deepcopy(batch), copy.copy(batch)
    batch["words"][0] = 0
    assert (deep["words"][0], shallow["words"][0]) == (7, 0)
