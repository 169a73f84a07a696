"""darknet. D1 to D10 name faults of the original."""

import warnings
from collections import Counter

import numpy as np
import pytest

from paddle_compat import Feeder, dense_vector, integer_value
from paddle_compat.providers import darknet
from support.data_files import cifar_bytes, random_bytes, write, write_image

LABELS = ["kitten", "puppy"]
PIXELS = random_bytes(3, 2, 4, 3)
PLANES = PIXELS.transpose(0, 3, 1, 2)


@pytest.fixture
def paths(tmp_path):
    names = ["kitten_0.png", "puppy_1.png", "puppy_2.png"]
    return [str(write_image(tmp_path / n, p)) for n, p in zip(names, PIXELS, strict=True)]


def counting(rows):
    """Row i is `(i, -i)`, of class i % 3."""
    numbers = np.arange(rows)
    return darknet.data(np.outer(numbers, [1, -1]), np.eye(3)[numbers % 3])


def load_grey(tmp_path, pixels, h, w, style):
    path = write_image(tmp_path / "kitten.png", np.array(pixels, np.uint8))
    loaded = darknet.load_data_image_paths([path], 1, LABELS, 2, h, w, style=style)
    return loaded.X.vals.reshape(3, h, w)[0]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("img/dog_1.jpg", [0, 1, 0]),
        ("img/catfish_2.jpg", [1, 0, 1]),
        ("cats/dog_3.jpg", [1, 1, 0]),
        ("img/bird.jpg", [0, 0, 0]),
        ("img/Dog.jpg", [0, 0, 0]),
    ],
)
def test_d3_example_d_a(path, expected):
    labels, truth = ["cat", "dog", "catfish"], np.full(4, 9, np.float32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        darknet.fill_truth(path, labels, 3, truth)
        darknet.fill_truth(path, labels, 1, [9])
    assert truth.tolist() == [*expected, 9]
    assert len(caught) == (sum(expected) != 1)
    if caught:
        with pytest.raises(ValueError, match=path):
            darknet.fill_truth(path, labels, 3, truth, strict=True)


@pytest.mark.parametrize("text", ["a b \nc", "a b\r\nc\r\n", "\ufeffa b\nc\n\n \n"])
def test_d4_lists(tmp_path, text):
    path = write(tmp_path / "list", text)
    assert darknet.get_paths(path) == darknet.get_labels(path) == ["a b", "c"]
    with pytest.raises(ValueError, match="list, line 2: a blank line"):
        darknet.get_labels(write(path, text.replace("\n", "\n\n", 1)))


def test_both_styles_of_image(paths):
    old = darknet.load_data_image_paths(paths, 2, LABELS, 2, 0, 9)
    assert (old.X.rows, old.X.cols, old.y.vals.tolist()) == (2, 24, [[1, 0], [0, 1]])
    np.testing.assert_array_equal(old.X.vals, PLANES[:2, ::-1].reshape(2, -1))
    new = darknet.load_data_old(paths, 3, 0, LABELS, 2, 4, 2, style="latest")
    by_default = darknet.load_data_old(paths, 2, 0, LABELS, 2, 4, 2)
    np.testing.assert_array_equal(by_default.X.vals, old.X.vals)
    np.testing.assert_allclose(new.X.vals, PLANES.reshape(3, -1) / 255, rtol=1e-6)


def test_resizing(tmp_path):
    wide = [[99, 0, 10, 20, 30, 99], [99, 2, 12, 22, 32, 99]]
    assert load_grey(tmp_path, wide, 1, 2, "2014").tolist() == [[6, 26]]
    assert load_grey(tmp_path, np.transpose(wide), 2, 1, "2014").tolist() == [[6], [26]]
    assert load_grey(tmp_path, [[0, 30, 90]] * 3, 2, 2, "2014").tolist() == [[10, 70]] * 2
    assert load_grey(tmp_path, [[0, 40]] * 2, 4, 4, "2014")[0].tolist() == [0, 10, 30, 40]
    stretched = load_grey(tmp_path, [[0, 30], [60, 90]], 3, 4, "latest") * 255
    np.testing.assert_allclose(stretched, np.add.outer([0, 30, 60], [0, 10, 20, 30]), atol=1e-4)


def test_path_files_and_draws(paths, tmp_path, capsys):
    listing = write(tmp_path / "list", "\n".join(paths))
    rows = darknet.load_data_image_pathfile(listing, LABELS, 2, 2, 4).X.vals.tolist()
    assert (
        darknet.load_data_image_pathfile_part(listing, 1, 2, LABELS, 2, 2, 4).X.vals.tolist()
        == rows[1:]
    )
    drawn = darknet.load_data_random(20, paths, 2, LABELS, 2, 2, 4, rng=0)
    assert [rows.index(row) for row in drawn.X.vals.tolist()] == drawn.y.vals.argmax(1).tolist()
    drawn = darknet.load_data_image_pathfile_random(listing, 20, LABELS, 2, 2, 4, rng=0)
    assert {rows.index(row) for row in drawn.X.vals.tolist()} == {0, 1, 2}
    assert capsys.readouterr() == ("", "")


def test_d8_bad_images(paths, tmp_path):
    for path in (tmp_path / "puppy_gone.png", write(tmp_path / "puppy_text.png", "text")):
        with pytest.raises(OSError, match=path.name):
            darknet.load_data_image_paths([path], 1, LABELS, 2, 2, 2)
    turned = write_image(tmp_path / "puppy_tall.png", PIXELS[0].transpose(1, 0, 2))
    with pytest.raises(ValueError, match="puppy_tall"):
        darknet.load_data_image_paths([paths[0], turned], 2, LABELS, 2, 0, 0)


def test_d9_nothing_to_draw_from(paths, tmp_path):
    with pytest.raises(ValueError, match="empty"):
        darknet.load_data_random(1, paths, 0, LABELS, 2, 2, 4)
    with pytest.raises(ValueError, match="empty"):
        darknet.load_data_image_pathfile_random(write(tmp_path / "list", ""), 1, LABELS, 2, 2, 4)
    with pytest.raises(ValueError, match="empty"):
        darknet.get_random_batch(counting(0), 1)


def test_example_d_b(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("data/cifar10", "data/cifar/cifar-10-batches-bin"):
        for number in range(1, 6):
            record = bytes([number + 2, 0, 0x90, 0xFF, 0x10]) + bytes(3068)
            write(tmp_path / folder / f"data_batch_{number}.bin", record)
    one = darknet.load_cifar10_data("data/cifar10/data_batch_1.bin")
    assert one.X.vals[0, :4].tolist() == [-1.125, 0, 0.8671875, -1]
    assert one.y.vals.tolist() == [np.eye(10)[3].tolist()]
    assert darknet.load_all_cifar10().y.vals.tolist() == np.eye(10)[3:8].tolist()
    latest = darknet.load_all_cifar10(style="latest")
    np.testing.assert_allclose(latest.X.vals[0, :4], [0, 0.564706, 1, 0.062745], atol=1e-6)
    np.testing.assert_allclose(latest.y.vals[0, 2:4], [0.01, 0.91], rtol=1e-6)
    with pytest.raises(ValueError, match="dense"):
        darknet.to_arguments(latest)


@pytest.mark.parametrize(
    "content", [b"", bytes(3074), cifar_bytes(random_bytes(1, 3072), [10])], ids=len
)
def test_d5_bad_cifar_files(tmp_path, content):
    with pytest.raises(ValueError, match=r"batch.bin"):
        darknet.load_cifar10_data(write(tmp_path / "batch.bin", content))


def test_d2_the_last_batch_is_short():
    d, X, y = counting(5), np.full(6, 9, np.float32), np.full(9, 9, np.float32)
    rows, truths = darknet.get_next_batch(d, 3, 3, X, y)
    assert (X.tolist(), y.tolist()) == ([3, -3, 4, -4, 9, 9], [1, 0, 0, 0, 1, 0, 9, 9, 9])
    darknet.get_next_batch(d, 3, 0, X, None)
    assert (rows.tolist(), truths.shape) == ([[3, -3], [4, -4]], (2, 3))
    for offset in (-1, 5):
        with pytest.raises(IndexError):
            darknet.get_next_batch(d, 1, offset)
    for bad in (y[:8], y.astype(int), [0.0] * 9, np.zeros((3, 3), "f4").T):
        with pytest.raises(ValueError, match="y "):
            darknet.get_next_batch(d, 3, 1, X, bad)
    assert X.tolist() == [0, 0, 1, -1, 2, -2]


def test_random_batches_stay_paired():
    X, y = darknet.get_random_batch(counting(4), 50, rng=0)
    assert set(X[:, 0]) == {0, 1, 2, 3}
    assert (X[:, 0] % 3 == y.argmax(axis=1)).all()


def test_d6_every_order_is_as_likely():
    rng, orders = np.random.default_rng(0), Counter()
    for _ in range(1200):
        darknet.randomize_data(d := counting(3), rng=rng)
        assert (d.X.vals[:, 0] == d.y.vals.argmax(axis=1)).all()
        orders[tuple(d.X.vals[:, 0])] += 1
    assert len(orders) == 6
    assert all(150 < count < 250 for count in orders.values())


def test_d7_row_operations():
    d = darknet.data([[1, 2, 3, 4], [0.1] * 4], np.eye(2))
    darknet.translate_data_rows(d, 1)
    darknet.scale_data_rows(d, 2)
    assert d.X.vals[0].tolist() == [4, 6, 8, 10]
    darknet.normalize_data_rows(d)
    expected = [[-1.341641, -0.447214, 0.447214, 1.341641], [0] * 4]
    np.testing.assert_allclose(d.X.vals, expected, rtol=1e-6)


def test_splits_outlive_their_data():
    d = counting(10)
    splits = [darknet.split_data(d, part, 3) for part in range(3)]
    with pytest.raises(IndexError):
        darknet.split_data(d, 3, 3)
    darknet.scale_data_rows(d, 0)
    darknet.free_data(d)
    darknet.free_data(d)
    assert (d.X.rows, [test.y.rows for _, test in splits]) == (0, [3, 3, 4])
    assert [part.X.vals[:, 0].tolist() for part in splits[1]] == [[0, 1, 2, 6, 7, 8, 9], [3, 4, 5]]


def test_csv(tmp_path):
    d = darknet.load_categorical_data_csv(write(tmp_path / "t", '1,2.9,x\r\n,0,"5"'), 1, 3)
    np.testing.assert_array_equal(d.X.vals, [[1, np.nan], [np.nan, 5]])
    assert d.y.vals.tolist() == [[0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", "1,3,1", "1,-1,1", "1,,1"])
def test_d10_bad_csv_rows(tmp_path, row):
    with pytest.raises(ValueError, match=r"t.csv, line 2"):
        darknet.load_categorical_data_csv(write(tmp_path / "t.csv", f"1,2,3\n{row}\n"), 1, 3)


def test_passes(device):
    d = counting(5)
    feeder = Feeder(darknet.reader(d), [dense_vector(2), integer_value(3)], batch_size=2)
    for batches in (list(darknet.iter_arguments(d, 2)), list(feeder)):
        assert [list(ids) for _, ids in batches] == [[0, 1], [2, 0], [1]]
        assert batches[2].getSlotValue(0).copyToNumpyMat().tolist() == [[4, -4]]
    _, truths = darknet.to_arguments(darknet.get_next_batch(d, 2, 0), labels="dense")
    assert truths.copyToNumpyMat().tolist() == [[1, 0, 0], [0, 1, 0]]
    assert truths.isGpu() == device.is_gpu


def test_d1_device_allocations_stay_flat(gpu):
    d, counts = counting(20), []
    for _ in range(20):
        for values, _ in darknet.iter_arguments(d, 2):
            assert values.copyToNumpyMat().shape == (2, 2)
        counts.append((gpu.live_allocations, gpu.allocations_in_use, gpu.driver_allocations))
    assert all(np.less_equal(counts[-1], counts[1]))


def test_a_table_with_decimal_commas_does_not_become_nan(tmp_path):
    with pytest.raises(ValueError, match="line 1: expected commas"):
        darknet.load_categorical_data_csv(write(tmp_path / "t.csv", "0,5;2,5;1\n"), 0, 2)
