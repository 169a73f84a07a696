"""A network matches named slots by name, and casts typed ones on its device."""

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Feeder, array
from paddle_compat.config import helpers as h
from support.networks import machine_of, output_of


def only_batch(samples, types=None, **options):
    [batch] = Feeder(samples, types, len(samples), **options)
    return batch


def test_named_slots_go_to_the_data_layers_of_their_names(device):
    machine = machine_of(lambda: h.concat_layer([h.data_layer("a", 1), h.data_layer("b", 1)]))
    one = pc.dense_vector(1)
    for _ in range(4):  # also once the run is planned
        for names, expected in [("ba", [2, 1]), ("ab", [1, 2]), ("xy", [1, 2])]:
            batch = only_batch([(1, 2)], dict.fromkeys(names, one))
            assert output_of(machine, batch).tolist() == [expected]


def extremes(dtype):
    if dtype == "bool":
        return np.array([True, False, True])
    if not dtype.startswith("float"):
        limits = np.iinfo(dtype)
        return np.array([limits.min, limits.max, limits.max // 3], dtype)
    tiny, huge = (6e-8, 65504) if dtype == "float16" else (1e-37, 3e38)
    return np.array([0, -0.1, 1 / 3, tiny, -huge, np.inf, np.nan], dtype)


@pytest.mark.parametrize("made_on", ["cpu", None])
def test_every_dtype_is_cast_as_numpy_casts_it(device, made_on):
    machines = {n: machine_of(lambda n=n: h.concat_layer([h.data_layer("x", n)])) for n in (3, 7)}
    for dtype in pc._native.dtype_names():
        values = extremes("float32" if dtype == "bfloat16" else dtype)
        if dtype == "bfloat16":
            values = (values.view("u4") & 0xFFFF0000).view("f4")
        batch = only_batch([(values,)], [array(values.shape, dtype)], device=made_on)
        got = output_of(machines[len(values)], batch)[0]
        np.testing.assert_array_equal(got, values.astype(np.float32), dtype)


def test_typed_images_labels_and_sequences_give_what_legacy_slots_give(device):
    def build():
        image = h.img_pool_layer(h.data_layer("image", 24), 2, num_channels=1, stride=2)
        words = h.pooling_layer(h.embedding_layer(h.data_layer("words", 9), 2))
        scores = h.fc_layer([image, words], 3, act=h.SoftmaxActivation())
        return h.classification_cost(scores, h.data_layer("label", 3))

    rng = np.random.default_rng(0)
    samples = [
        {
            "label": n,
            "words": [n, 8][: n + 1],
            "image": rng.integers(0, 9, (1, 4, 6), "u1"),
            "id": "x",
        }
        for n in range(3)
    ]
    legacy = {"image": pc.dense_vector(24), "words": pc.integer_value_sequence(9)}
    legacy["label"] = pc.integer_value(3)
    typed = {"label": array((), "int64"), "words": array((None,), "uint8", offsets="starts")}
    typed |= {"id": object, "image": array((1, 4, 6), "uint8")}
    machine = machine_of(build)
    expected = output_of(machine, only_batch(samples, legacy))
    for map_batch in (None, lambda batch, rng: batch):
        got = output_of(machine, only_batch(samples, typed, map_batch=map_batch))
        np.testing.assert_array_equal(got, expected)


def test_what_a_network_cannot_read():
    machine = machine_of(lambda: h.embedding_layer(h.data_layer("x", 9), 2))
    with pytest.raises(ValueError, match="data layer 'x': it has the id 1099511627776"):
        output_of(machine, only_batch([(2**40,)]))
    with pytest.raises(ValueError, match="data layer 'x': it holds objects"):
        output_of(machine, only_batch([("text",)]))
