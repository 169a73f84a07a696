"""What a long loop on a GPU does not do: allocate, transfer twice, or read back."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from paddle_compat import (
    Feeder,
    dense_vector,
    flags,
    integer_value,
    integer_value_sequence,
    sparse_float_vector,
)
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.devices.slots import tensor_of
from py_paddle import DataProviderConverter

TYPES = [dense_vector(16), integer_value_sequence(20), sparse_float_vector(30), integer_value(3)]


def samples():
    for i in itertools.count():
        yield np.full(16, i % 7 / 7), [i % 20] * (1 + i % 5), [(i % 30, 0.5)], i % 3


def test_allocations_stay_flat_over_ten_thousand_batches(gpu):
    feeder = Feeder(samples, TYPES, batch_size=2)
    for _ in range(20):
        batch, _ = feeder.next_batch()
    before = gpu.live_allocations, gpu.driver_allocations
    counted = replace(gpu.counters)
    for _ in range(10_000):
        batch, _ = feeder.next_batch()
    assert (gpu.live_allocations, gpu.driver_allocations) == before
    # One transfer a batch, for all four slots.
    assert gpu.counters == replace(counted, uploads=counted.uploads + 10_000)
    assert tensor_of(batch[3]).read().ravel().tolist() == [20_038 % 3, 20_039 % 3]


def test_allocations_are_bounded_with_prefetch(gpu):
    before = gpu.driver_allocations
    with Feeder(samples, TYPES, batch_size=1, prefetch=2) as feeder:
        labels = [tensor_of(batch[3]).read()[0, 0] for batch in itertools.islice(feeder, 300)]
    assert labels == [i % 3 for i in range(300)]
    assert gpu.driver_allocations - before <= 16


def classify(*features):
    scores = h.fc_layer(list(features), 3, act=h.SoftmaxActivation())
    h.outputs(h.classification_cost(scores, h.data_layer("label", 3)))


def dense_network():
    h.settings(batch_size=5, learning_method=h.AdamOptimizer(), gradient_clipping_threshold=5)
    hidden = h.fc_layer(h.data_layer("dense", 16), 8, layer_attr=h.ExtraAttr(drop_rate=0.3))
    classify(h.batch_norm_layer(hidden))


def image_network():
    h.settings(batch_size=5, learning_method=h.MomentumOptimizer(0.9))
    image = h.data_layer("dense", 16)
    classify(h.simple_img_conv_pool(image, 3, 2, pool_size=2, num_channel=1))


def sequence_network():
    h.settings(batch_size=5, learning_method=h.AdaGradOptimizer())
    words = h.embedding_layer(h.data_layer("words", 20), 4)
    classify(h.pooling_layer(h.simple_lstm(words, 4)))


def sparse_network():
    h.settings(batch_size=5, learning_method=h.MomentumOptimizer(0.0))
    classify(h.data_layer("sparse", 30))


def start_training(network):
    config = parse_config(network)
    machine = api.GradientMachine.createFromConfigProto(config.model_config)
    trainer = api.Trainer.create(config, machine)
    trainer.startTrain()
    trainer.startTrainPass()
    return trainer, machine


def weights_of(machine):
    buffers = [parameter.getBuf(api.PARAMETER_VALUE) for parameter in machine.getParameters()]
    return np.concatenate([buffer.copyToNumpyArray() for buffer in buffers])


@pytest.mark.parametrize("batches_are_on", ["gpu", "cpu"])
@pytest.mark.parametrize(
    ("network", "slot"),
    [(dense_network, 0), (image_network, 0), (sequence_network, 1), (sparse_network, 2)],
)
def test_a_training_step_reads_nothing_back(gpu, network, slot, batches_are_on):
    rows = ((sample[slot], sample[3]) for sample in samples())
    feeder = Feeder(rows, [TYPES[slot], TYPES[3]], batch_size=5, device=batches_are_on)
    with flags.overridden(log_period=10**6):
        trainer, machine = start_training(network)
        initial = weights_of(machine)
        reads = gpu.counters.reads
        for step in range(20):
            if step == 10:
                allocations = gpu.driver_allocations
            trainer.trainOneDataBatch(5, feeder.next_batch()[0])
    assert (gpu.counters.reads, gpu.driver_allocations) == (reads, allocations)
    trained = weights_of(machine)
    assert np.isfinite(trained).all()
    assert (trained != initial).any()


def test_data_follows_the_flag_and_results_agree(gpu):
    def network():
        h.settings(batch_size=1)
        fixed = h.ParamAttr(initial_mean=0.25, initial_std=0)
        h.outputs(h.fc_layer(h.data_layer("x", 2), 3, param_attr=fixed))

    for use_gpu in (0, 1):
        api.initPaddle(f"--use_gpu={use_gpu}")
        batch = DataProviderConverter([dense_vector(2)])([([1.0, 2.0],)])
        machine = api.GradientMachine.createFromConfigProto(parse_config(network).model_config)
        machine.randParameters()
        out = api.Arguments.createArguments(0)
        machine.forward(batch, out, api.PASS_TEST)
        assert batch[0].isGpu() == out[0].isGpu() == bool(use_gpu)
        np.testing.assert_allclose(out[0].getData(), [np.tanh(0.75)] * 3, rtol=1e-6)


def test_the_flag_is_refused_without_a_gpu(no_gpu):
    with pytest.raises(RuntimeError, match="no GPU can be used"):
        api.initPaddle("--use_gpu=1")
    assert not api.isUsingGpu()
