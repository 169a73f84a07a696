"""cuda-convnet. C1 to C9 name faults of the original."""

import gzip
import os
import pickle
import zipfile

import numpy as np
import pytest

from paddle_compat import Feeder, dense_vector, integer_value
from paddle_compat.providers import convnet
from paddle_compat.providers.convnet import Data, DataProviderException, UnpickleError, minibatch
from paddle_compat.providers.convnet.data import DataProvider
from support.data_files import example_v, python2_pickle, random_bytes, write, write_batch_folder

DATA, MEAN = example_v()
CROPPED = {"crop_border": 4, "multiview_test": True}
FILE_TYPES = ["default", "memory", "labeled", "labeled-memory", "cifar", "cifar-cropped"]


@pytest.fixture
def folder(tmp_path):
    """Batch n has n cases, each with the label n % 5."""
    batches = {n: (random_bytes(3072, n, seed=n), [n % 5] * n) for n in (1, 2, 3, 5, 10)}
    return write_batch_folder(tmp_path, batches, MEAN, dp_type="labeled")


def instance(folder, kind, batch_range=None, **options):
    return DataProvider.get_instance(folder, batch_range, type=kind, dp_params=CROPPED, **options)


def parts_of(payload):
    return (payload["data"], payload["labels"]) if isinstance(payload, dict) else payload


@pytest.mark.parametrize("kind", FILE_TYPES)
class TestEveryFileProvider:
    def test_example_c_a(self, folder, kind):
        provider = instance(folder, kind, [1, 2, 3], init_batchnum=2)
        assert (provider.get_next_batch_idx(), provider.get_next_batch_num()) == (2, 3)
        served = [provider.get_next_batch()[:2] for _ in range(5)]
        assert served == [(1, 2), (1, 3), (2, 1), (2, 2), (2, 3)]

    @pytest.mark.parametrize("batch_range", [[1, 3, 5], [5, 1], None])
    def test_c1_c3_c4_each_number_serves_its_own_file(self, folder, kind, batch_range):
        provider = instance(folder, kind, batch_range, init_batchnum=99)
        for number in batch_range or [1, 2, 3, 5, 10]:
            _, served, payload = provider.get_next_batch()
            data, labels = parts_of(payload)
            assert (served, data.shape[1]) == (number, number)
            assert np.ravel(labels).tolist() == [number % 5] * number

    def test_c2_a_payload_belongs_to_the_caller(self, folder, kind):
        provider = instance(folder, kind, [2], test=True)
        data, labels = parts_of(provider.get_next_batch()[2])
        original = data.copy(), np.copy(labels)
        data[:], labels[0] = 0, 0
        for _ in range(3):
            later = parts_of(provider.get_next_batch()[2])
            assert all(map(np.array_equal, later, original))
        assert not data.any()

    def test_c4_c5_parts_are_joined_up_to_the_first_gap(self, folder, kind):
        whole = parts_of(instance(folder, kind, [5], test=True).get_next_batch()[2])
        data = random_bytes(3072, 5, seed=5)
        for part, cases in [(1, data[:, :2]), (2, data[:, 2:]), (4, data)]:
            content = python2_pickle({"data": cases, "labels": [0] * cases.shape[1]})
            write(folder / f"data_batch_3.{part}", content)
        joined = parts_of(instance(folder, kind, [3], test=True).get_next_batch()[2])
        assert all(map(np.array_equal, joined, whole))


@pytest.mark.parametrize("sizes", [(2, 2), (2, 3)])
def test_c5_parts_with_cases_in_rows(tmp_path, sizes):
    write(tmp_path / "batches.meta", python2_pickle({"num_vis": 2}))
    for part, size in enumerate(sizes, 1):
        batch = {"data": np.full((size, 2), part), "labels": np.full((size, 1), part)}
        write(tmp_path / f"data_batch_1.{part}", python2_pickle(batch))
    batch = DataProvider(tmp_path).get_next_batch()[2]
    assert batch["data"].shape == (sum(sizes), 2)
    assert batch["labels"].tolist() == [[1]] * sizes[0] + [[2]] * sizes[1]


def test_folders_and_names(folder):
    write(folder / "data_batch_2.1", b"")
    assert DataProvider.get_batch_filenames(folder) == [
        f"data_batch_{name}" for name in (1, 2, "2.1", 3, 5, 10)
    ]
    assert DataProvider.get_num_batches(folder) == 5
    provider = instance(folder, "", [3])
    assert (provider.get_num_classes(), provider.get_data_dims()) == (5, 3072)
    assert provider.get_data_file_name() == str(folder / "data_batch_3")
    labels = instance(folder, "labeled-memory", [3]).get_next_batch()[2]["labels"]
    assert (labels.shape, labels.dtype) == ((3, 1), np.float32)
    for name in ("other", "dummy-n", "dummy-other-3"):
        with pytest.raises(DataProviderException, match=name):
            instance(folder, name)
    with pytest.raises(DataProviderException, match="already"):
        DataProvider.register_data_provider("cifar", "", object)
    with pytest.raises(UnpickleError, match="data_batch_7"):
        instance(folder, "default", [7]).get_next_batch()


def test_example_v_and_pictures(tmp_path):
    write_batch_folder(tmp_path, {1: (np.asfortranarray(DATA), [3, 1])}, MEAN)
    provider = instance(tmp_path, "cifar-cropped", test=True)
    views, labels = provider.get_next_batch()[2]
    assert (views.shape, views.sum(dtype=float)) == ((1728, 20), 3736276)
    assert views[0, ::2].tolist() == [-4, 4, 128, 1, 9, 19, 27, 151, 24, 32]
    assert labels.tolist() == [[3, 1] * 10]
    assert (provider.data_mult, provider.get_data_dims(), provider.get_data_dims(1)) == (
        10,
        1728,
        1,
    )

    single = {**CROPPED, "multiview_test": False}
    centre = convnet.convdata.CroppedCIFARDataProvider(tmp_path, dp_params=single, test=True)
    np.testing.assert_array_equal(centre.get_next_batch()[2][0], views[:, 4:6])
    pictures = DATA.reshape(3, 32, 32, 2).transpose(3, 1, 2, 0) / np.float32(255)
    np.testing.assert_array_equal(centre.get_plottable_data(views[:, 4:6]), pictures[:, 4:28, 4:28])
    plain = instance(tmp_path, "cifar")
    data = plain.get_next_batch()[2][0]
    assert (data.dtype, data.flags.c_contiguous) == (np.float32, True)
    np.testing.assert_array_equal(plain.get_plottable_data(data), pictures)


def test_training_crops_follow_the_seed(folder):
    crops = [
        instance(folder, "cifar-cropped", [5], rng=s).get_next_batch()[2][0] for s in (1, 1, 2)
    ]
    assert crops[0].tolist() == crops[1].tolist() != crops[2].tolist()


@pytest.mark.parametrize(
    "settings", [None, {**CROPPED, "crop_border": 16}, {**CROPPED, "crop_border": -1}]
)
def test_bad_crop_settings(folder, settings):
    with pytest.raises(ValueError, match="crop_border"):
        DataProvider.get_instance(folder, type="cifar-cropped", dp_params=settings)


def test_the_official_cifar_files_are_refused(folder):
    write(folder / "data_batch_1", python2_pickle({"data": DATA.T, "labels": [0, 1]}))
    with pytest.raises(ValueError, match=r"data_batch_1: .*read_cifar"):
        instance(folder, "cifar")


def test_c6_dummies_start_at_epoch_1():
    plain, labeled, columns = (instance(None, f"dummy-{k}7") for k in ("", "labeled-", "cn-"))
    served = [provider.get_next_batch() for provider in (plain, labeled, columns)]
    assert [batch[:2] for batch in served] == [(1, 1)] * 3
    assert plain.get_next_batch()[0] == 2
    noise = served[0][2]["data"]
    assert (noise.shape, noise.dtype) == ((512, 7), np.float32)
    assert 0 <= noise.min() < noise.max() < 1
    assert set(served[1][2]["labels"][:, 0]) == set(range(labeled.get_num_classes()))
    assert [matrix.shape for matrix in served[2][2]] == [(7, 512), (1, 512)]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_c7_minibatches_of_any_dtype_and_order(order, dtype):
    values = np.array(np.arange(21).reshape(3, 7), dtype, order=order)
    provider = minibatch.DataProvider(3)
    provider.setData(convnet.CPUData([values, np.arange(7)[None]]))
    assert (provider.getNumCases(), provider.getNumMinibatches()) == (7, 3)
    assert [provider.getNumCasesInMinibatch(i) for i in range(3)] == [3, 3, 1]
    for index, batch in enumerate(provider):
        assert (batch.getSize(), batch.isTrans(), batch[0].dtype) == (2, order == "F", np.float32)
        np.testing.assert_array_equal(batch.getData(0), values[:, 3 * index : 3 * index + 3])
        assert not np.shares_memory(batch[0], values)
    assert provider.getDataSlice(5, 99).getData()[1].tolist() == [[5, 6]]


def test_c8_nothing_aborts():
    square = np.ones((2, 2))
    for matrices in (
        [],
        [np.ones(3)],
        [square[:, :0]],
        [square, np.ones((1, 3))],
        [square, square.T],
    ):
        with pytest.raises(ValueError, match="matri"):
            Data(matrices)
    provider, data = minibatch.DataProvider(1), Data([square])
    provider.setData(data)
    for start, end in [(-1, 1), (1, 1), (2, 5)]:
        with pytest.raises(IndexError):
            provider.getDataSlice(start, end)
    for function in (provider.getMinibatch, provider.getNumCasesInMinibatch, data.getData):
        for index in (-1, 2):
            with pytest.raises(IndexError):
                function(index)
    provider.clearData()
    with pytest.raises(RuntimeError, match="no data"):
        provider.getMinibatch(0)
    assert data[0].tolist() == square.tolist()


def test_c9_packed_files_load_and_code_does_not_run(folder):
    write(folder / "data_batch_1", gzip.compress((folder / "data_batch_5").read_bytes()))
    with zipfile.ZipFile(folder / "data_batch_2", "w") as archive:
        archive.writestr("notes", "other member")
        archive.write(folder / "data_batch_5", "data")
    provider = DataProvider(folder)
    for number in (1, 2):
        np.testing.assert_array_equal(
            provider.get_batch(number)["data"], provider.get_batch(5)["data"]
        )

    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    write(folder / "data_batch_3", pickle.dumps({"data": MakesFolder()}))
    with pytest.raises(UnpickleError, match=r"data_batch_3.*mkdir"):
        provider.get_batch(3)
    assert not (folder / "ran").exists()


def test_example_c_b():
    probs = [
        [0.7, 0.1, 0.3, 0.2, 0.4, 0.5],
        [0.2, 0.3, 0.6, 0.5, 0.5, 0.25],
        [0.1, 0.6, 0.1, 0.3, 0.1, 0.25],
    ]
    for labels in ([0, 2], [[0, 2] * 3]):
        assert convnet.multiview_cost(labels, probs, 3) == pytest.approx((1.720990, 0), abs=1e-6)
    assert convnet.multiview_cost([1], [[0.4], [0.4], [0.2]], 1)[1] == 0.5
    with pytest.raises(ValueError, match="labels"):
        convnet.multiview_cost([0, 2, 1], probs, 3)


def test_to_arguments(device):
    matrices = [np.arange(6).reshape(3, 2), [[4, 1]], [[0.5, 2]]]
    values, ids, weights = convnet.to_arguments(matrices)
    assert values.copyToNumpyMat().tolist() == [[0, 2, 4], [1, 3, 5]]
    assert (list(ids), weights.shape, values.isGpu()) == ([4, 1], (2, 1), device.is_gpu)
    assert convnet.to_arguments(matrices, id_slots=[]).getSlotValue(1).shape == (2, 1)
    for id_slots, error in [([2], ValueError), ([0], ValueError), ([3], IndexError)]:
        with pytest.raises(error):
            convnet.to_arguments(matrices, id_slots)


@pytest.mark.parametrize("kind", ["labeled", "labeled-memory", "cifar"])
def test_passes(folder, device, kind):
    provider = instance(folder, kind, [3, 2])
    feeder = Feeder(convnet.reader(provider), [dense_vector(3072), integer_value(5)], batch_size=4)
    assert [list(ids) for _, ids in convnet.iter_arguments(provider, 2)] == [[3, 3], [3], [2, 2]]
    assert [list(ids) for _, ids in feeder] == [[3, 3, 3, 2], [2]]
    cutter = minibatch.DataProvider(2)
    cutter.setData([[[1, 2, 3]]])
    batches = [values.copyToNumpyMat().tolist() for (values,) in convnet.iter_arguments(cutter)]
    assert batches == [[[1], [2]], [[3]]]


def test_a_dict_payload_is_pointed_to_iter_arguments():
    with pytest.raises(ValueError, match="iter_arguments"):
        convnet.to_arguments({"data": np.ones((2, 3))})
