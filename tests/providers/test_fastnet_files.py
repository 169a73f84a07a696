"""fastnet's inner providers, over files."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

from paddle_compat.providers import fastnet
from paddle_compat.providers.fastnet import ImageNetDataProvider
from support.data_files import (
    example_v,
    python2_pickle,
    random_bytes,
    write,
    write_batch_folder,
    write_image,
)

DATA, MEAN = example_v()


@pytest.fixture
def cifar(tmp_path):
    return write_batch_folder(tmp_path, {n: (DATA, [n % 5, 4]) for n in (1, 2, 10)}, MEAN, extra=3)


@pytest.fixture(scope="module")
def imagenet(tmp_path_factory):
    """Two classes of five images. Red is y, green is x, and blue is `10 * label + position`."""
    root = tmp_path_factory.mktemp("imagenet")
    ys, xs = np.indices((256, 256))
    for label, synid in enumerate(["017", "004"]):
        for position in (3, 0, 4, 1, 2):
            pixels = np.dstack([ys, xs, np.full_like(ys, 10 * label + position)]).astype(np.uint8)
            extension = ["jpg", "JPEG"][position % 2]
            write_image(root / f"n{synid}" / f"n{synid}_{position}.{extension}", pixels)
    meta = {"synid_to_label": {"017": 0, "004": 1}, "label_to_synid": {0: "017", 1: "004"}}
    write(root / "batches.meta", python2_pickle(meta))
    write(root / "image-mean.pickle", python2_pickle({"data": np.zeros(3 * 256 * 256, "f4")}))
    return root


def identities(chunk):
    return chunk.data[-1].astype(int).tolist()


def test_cifar(cifar, device):
    chunk = fastnet.CifarDataProvider(cifar, [2]).get_next_batch()
    assert (chunk.data.dtype, chunk.data.flags.c_contiguous) == (np.float32, True)
    assert chunk.labels.tolist() == [2, 4]
    provider = fastnet.get_by_name("cifar10")(cifar, [2])
    np.testing.assert_array_equal(provider.get_next_batch(9).data.get(), DATA - MEAN[:, None])
    assert (provider.image_shape, provider.dp.data_dim) == ((3, 32, 32), 3072)
    assert (provider.multiview, provider.num_view, provider.batch_size) == (False, 1, 0)
    assert provider.dp.batch_meta["extra"] == 3


def test_example_v(cifar, device):
    provider = fastnet.get_by_name("cropped-cifar10")(cifar, [1], multiview=True)
    batch = provider.get_next_batch(2)
    assert (batch.data.shape, batch.labels.shape) == ((1728, 20), (2,))
    assert (provider.image_shape, provider.num_view) == ((3, 24, 24), 10)
    assert batch.data.get().sum(dtype=float) == 3736276
    assert batch.data.get()[0, ::2].tolist() == [-4, 4, 128, 1, 9, 19, 27, 151, 24, 32]


def test_a_seed_repeats_however_far_the_reader_ran(cifar):
    def after_reset(calls, seed):
        provider = fastnet.get_by_name("cropped-cifar10")(cifar, [1], rng=seed)
        for _ in range(calls):
            provider.get_next_batch(2)
        provider.reset()
        return provider.get_next_batch(2).data.get().tolist()

    assert after_reset(0, 1) == after_reset(4, 1) != after_reset(0, 2)


def test_f6_ranges(cifar):
    assert sorted(fastnet.CifarDataProvider(cifar).batch_range) == [1, 2, 10]
    given = [1, 2, 10]
    states = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    provider = fastnet.CroppedCifarDataProvider(cifar, given)
    provider.del_batch(provider.get_next_index())
    assert {provider.get_next_index(), provider.get_next_index()} == set(provider.batch_range)
    assert (provider.curr_epoch, provider.get_batch_num(), given) == (1, 2, [1, 2, 10])
    provider.get_next_batch()
    assert states == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )
    with pytest.raises(ValueError, match="no batches"):
        fastnet.CifarDataProvider(cifar, [])


@pytest.mark.subprocess
def test_f6_importing_leaves_the_global_generators_alone_and_loads_no_extra():
    program = (
        "import sys, random, numpy; random.seed(5); numpy.random.seed(5)\n"
        "from paddle_compat.providers import ann, convnet, darknet, fastnet\n"
        "ann.ann([[1.0]]).compute()\n"
        "print(random.random(), numpy.random.rand(), {'PIL', 'pyopencl'} & set(sys.modules))"
    )
    expected = f"{random.Random(5).random()} {np.random.RandomState(5).rand()} set()\n"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == expected


def test_the_official_cifar_files_are_refused(cifar):
    write(cifar / "data_batch_1", python2_pickle({"data": DATA.T, "labels": [0, 1]}))
    with pytest.raises(ValueError, match=r"data_batch_1: .*columns.*read_cifar"):
        fastnet.CifarDataProvider(cifar, [1]).get_next_batch()
    write(cifar / "batches.meta", python2_pickle({"num_vis": 3072}))
    with pytest.raises(ValueError, match=r"batches.meta: .*data_mean.*read_cifar"):
        fastnet.CifarDataProvider(cifar)


def test_layer_outputs_from_files_and_from_memory(tmp_path):
    stored = {"fc": random_bytes(3, 2), "labels": [4, 5, 6]}
    write(tmp_path / "dump.7", python2_pickle(stored))

    class Holder:
        def finish_push(self):
            self.memory_chunk = [stored]

        def get_count(self):
            return len(self.memory_chunk)

    for name, arguments in [
        ("intermediate", (tmp_path / "dump", None, "fc")),
        ("memory", [Holder()]),
    ]:
        batch = fastnet.get_by_name(name)(*arguments).get_next_batch(5)
        np.testing.assert_array_equal(batch.data.get(), stored["fc"].T)
        assert batch.labels.get().tolist() == [4, 5, 6]


def test_the_registry(cifar, monkeypatch):
    monkeypatch.setattr(fastnet._registry, "_classes", dict(fastnet._registry._classes))
    fastnet.register_data_provider("mine", fastnet.CifarDataProvider)
    assert isinstance(fastnet.get_by_name("mine")(cifar).dp, fastnet.CifarDataProvider)
    with pytest.raises(ValueError, match="already"):
        fastnet.register_data_provider("mine", object)
    with pytest.raises(ValueError, match=r"unknown .*'other'"):
        fastnet.get_by_name("other")


def test_f7_imagenet_epochs(imagenet):
    provider = ImageNetDataProvider(str(imagenet), batch_size=4, rng=0)
    chunks = [provider.get_next_batch() for _ in range(6)]
    assert [chunk.data.shape for chunk in chunks[:3]] == [(3 * 224 * 224, n) for n in (4, 3, 3)]
    assert [chunk.epoch for chunk in chunks] == [1, 1, 1, 2, 2, 2]
    seen = np.concatenate(list(map(identities, chunks)))
    assert sorted(seen[:10]) == sorted(seen[10:]) == [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
    assert seen[:10].tolist() != seen[10:].tolist()
    assert (np.concatenate([chunk.labels for chunk in chunks]) == seen // 10).all()
    assert len({chunk.data[0, 0] for chunk in chunks}) > 1


def test_f7_positions_count_in_sorted_files(imagenet):
    provider = ImageNetDataProvider(imagenet, [1, 3, 99], category_range=[1])
    assert sorted(identities(provider.get_next_batch())) == [11, 13]


def test_imagenet_ten_views_and_numbered_views(imagenet):
    provider = fastnet.get_by_name("imagenet")(imagenet, [0], True, category_range=[0])
    assert (provider.batch_size, provider.num_view) == (12, 10)

    def first_pixels():
        planes = provider.get_next_batch(9).data.get().reshape(3, 224 * 224, -1)
        return [tuple(place) for place in planes[:2, 0].T.tolist()]

    corners = [(0, 0), (0, 32), (16, 16), (32, 0), (32, 32)]
    ten = corners + [(y, x + 223) for y, x in corners]
    assert first_pixels() == ten
    for number, view in enumerate([2, 0, 1, 3, 4, 7, 5, 6, 8, 9], 1):
        provider.multiview = number
        assert (first_pixels(), provider.num_view) == ([ten[view]], 1)
    with pytest.raises(ValueError, match="1 to 10"):
        provider.multiview = 11


def test_a_numbered_view_keeps_the_order(imagenet):
    provider = ImageNetDataProvider(imagenet, scale=8)
    orders = []
    for view in (1, 2, 2):
        provider.multiview = view
        orders.append(identities(provider.get_next_batch()))
    assert orders[0] == orders[1] == orders[2]


def test_f8_the_mean_is_resized_and_sizes_are_checked(tmp_path):
    pixels = random_bytes(256, 256, 3)
    path = write_image(tmp_path / "n1/n1_a.jpg", pixels)
    mean = pixels.transpose(2, 0, 1).reshape(-1, 1).astype("f4")
    write(
        tmp_path / "batches.meta", python2_pickle({"synid_to_label": {"1": 0}, "data_mean": mean})
    )
    provider = ImageNetDataProvider(tmp_path, scale=2)
    provider.multiview = 1
    assert provider.image_shape == (3, 112, 112)
    assert abs(provider.get_next_batch().data).max() <= 1  # The image is rounded to bytes.
    write_image(path, pixels[:200])
    with pytest.raises(ValueError, match=f"{os.path.basename(path)}: expected 256 x 256"):
        provider.get_next_batch()
