from typing import NamedTuple

import numpy as np
import pytest

from paddle_compat import flags
from paddle_compat.config import helpers
from paddle_compat.devices import cpu
from paddle_compat.nn.images import correlation
from paddle_compat.nn.network import Network
from support.images import (
    backward,
    check_layer,
    convolve,
    convolve_transposed,
    forward,
    image_layer,
    network_of,
    random_images,
)
from support.networks import model_of


class Case(NamedTuple):
    image: tuple = (4, 7, 9)
    filters: int = 6
    size: tuple = (3, 3)
    stride: tuple = (1, 1)
    padding: tuple = (0, 0)
    dilation: tuple = (1, 1)
    groups: int = 1
    trans: bool = False
    shared_biases: bool = True

    def options(self):
        return {
            "filter_size": self.size[::-1],
            "num_filters": self.filters,
            "num_channels": self.image[0],
            "stride": self.stride[::-1],
            "padding": self.padding[::-1],
            "trans": self.trans,
        }

    def layer(self):
        return helpers.img_conv_layer(
            image_layer(self.image),
            act=helpers.LinearActivation(),
            dilation=self.dilation[::-1],
            groups=self.groups,
            shared_biases=self.shared_biases,
            **self.options(),
        )

    def reference(self, images, weights, biases=None):
        apply = convolve_transposed if self.trans else convolve
        filters = weights.reshape(self.image[0] if self.trans else self.filters, -1, *self.size)
        out = apply(images, filters, self.stride, self.padding, self.dilation, self.groups)
        if biases is None:
            return out
        return out + biases.reshape((-1, 1, 1) if self.shared_biases else out.shape[1:])

    def check(self, batch_size=3):
        return check_layer(
            network_of(self.layer), self.reference, random_images(batch_size, *self.image)
        )


CASES = {
    "plain": Case(),
    "pointwise": Case(size=(1, 1)),
    "whole image": Case(size=(7, 9)),
    "rectangular": Case(size=(2, 4), stride=(1, 2), padding=(1, 2)),
    "sparse windows": Case(size=(2, 2), stride=(3, 4), padding=(3, 0)),
    "dilated": Case(dilation=(2, 3), padding=(2, 1), stride=(2, 1)),
    "wide": Case(image=(2, 3, 37), padding=(1, 1)),
    "large groups": Case(image=(16, 5, 5), filters=8, groups=2, padding=(1, 1)),
    "small groups": Case(groups=2, stride=(2, 2)),
    "depthwise": Case(filters=8, groups=4, padding=(1, 1)),
    "a filter a channel": Case(image=(9, 5, 4), filters=9, groups=9, stride=(2, 1), padding=(1, 1)),
    "groups of a vector": Case(image=(32, 4, 5), filters=32, groups=2, padding=(1, 1)),
    "unshared biases": Case(shared_biases=False),
    "one pixel": Case(image=(3, 1, 1), size=(1, 1)),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
each_way = pytest.mark.parametrize("trans", [False, True], ids=["conv", "convt"])


def limit_panels(monkeypatch, device, positions):
    monkeypatch.setattr(device, "block_values", 0)
    monkeypatch.setattr(correlation, "_FEWEST_POSITIONS", positions)


@each_case
@each_way
def test_matches_reference(device, case, trans):
    case._replace(trans=trans).check()


@pytest.mark.parametrize("name", ["rectangular", "sparse windows", "dilated", "small groups"])
@pytest.mark.parametrize("positions", [2, 20, 130], ids=["pieces", "lines", "images"])
@each_way
def test_any_cut_into_panels(device, monkeypatch, name, positions, trans):
    limit_panels(monkeypatch, device, positions)
    CASES[name]._replace(trans=trans).check(batch_size=2 if positions == 2 else 5)


@pytest.mark.parametrize("seed", range(60))
def test_random_options(monkeypatch, seed):
    random = np.random.default_rng(seed)

    def pair(low, high):
        return tuple(random.integers(low, high + 1, 2).tolist())

    groups, size, dilation, padding = int(random.integers(1, 4)), pair(1, 4), pair(1, 3), pair(0, 3)
    channels, filters = (groups * each for each in pair(1, 6))
    image = (channels, *pair(10, 21))
    case = Case(image, filters, size, pair(1, 4), padding, dilation, groups, bool(seed % 2))
    limit_panels(monkeypatch, cpu.CPU, int(random.integers(5, 600)))
    case.check(batch_size=int(random.integers(1, 5)))


@each_way
def test_follows_the_frame_of_its_input(device, trans):
    case = Case(padding=(1, 1), trans=trans)
    network = network_of(case.layer)
    for frame in [(5, 12), (7, 9), (9, 7)]:
        assert check_layer(network, case.reference, random_images(2, 4, *frame)) == frame


@each_way
def test_stored_gpu_configs_run(trans):
    case = Case(trans=trans)
    model = model_of(case.layer)
    model.layers[-1].type = "cudnn_convt" if trans else "cudnn_conv"
    network = Network(model, cpu.CPU)
    for weights in network.weights:
        weights.randomize()
    check_layer(network, case.reference, random_images(2, *case.image))


@each_way
def test_several_inputs_are_added(device, trans):
    case = Case(trans=trans)
    model = model_of(case.layer)
    model.layers[-1].inputs.append(model.layers[-1].inputs[0])
    network = Network(model, device)
    for weights in network.weights:
        weights.value.write(random_images(weights.size))

    def twice(images, weights, biases):
        return case.reference(images, 2 * weights, biases)

    check_layer(network, twice, random_images(2, *case.image))


@each_way
def test_projections_of_a_mixed_layer(device, trans):
    first, second = Case(trans=trans), Case(size=(5, 3), padding=(1, 0), groups=2, trans=trans)

    def build():
        image = image_layer(first.image)
        terms = [
            helpers.conv_projection(image, groups=case.groups, **case.options())
            for case in (first, second)
        ]
        return helpers.mixed_layer(input=terms)

    def reference(images, first_weights, second_weights):
        return first.reference(images, first_weights) + second.reference(images, second_weights)

    frame = check_layer(network_of(build), reference, random_images(3, 4, 6, 8))
    assert frame == ((8, 10) if trans else (4, 6))


def test_projections_side_by_side_share_a_bias_a_channel(device):
    first, second = Case(filters=2, size=(1, 1)), Case(filters=3, padding=(1, 1))

    def build():
        image = image_layer(first.image)
        parts = [helpers.conv_projection(image, **case.options()) for case in (first, second)]
        return helpers.concat_layer(parts, bias_attr=helpers.ParamAttr())

    def reference(images, first_weights, second_weights, biases):
        parts = [first.reference(images, first_weights), second.reference(images, second_weights)]
        return np.concatenate(parts, axis=1) + biases[:, None, None]

    assert check_layer(network_of(build), reference, random_images(2, *first.image)) == (7, 9)


@each_way
@pytest.mark.parametrize("filters", [2, 6])
@pytest.mark.parametrize("batch_size", [1, 3])
def test_operator_gives_each_image_its_own_filters(device, trans, filters, batch_size):
    case, size = Case(filters=filters, stride=(2, 1), padding=(1, 0), trans=trans), filters * 4 * 9

    def build():
        inputs = image_layer(case.image), helpers.data_layer("filters", size)
        return helpers.mixed_layer(input=helpers.conv_operator(*inputs, **case.options()))

    def reference(images, weights):
        return np.concatenate(list(map(case.reference, images[:, None], weights)))

    batches = random_images(batch_size, *case.image), random_images(batch_size, size, seed=5)
    assert check_layer(network_of(build), reference, *batches) == ((13, 11) if trans else (4, 7))


def results_of(case, images):
    network = network_of(case.layer)
    run, (signal,) = forward(network, images)
    output = run.outputs[0].value.read()
    backward(network, run, random_images(*output.shape))
    return [output, signal.grad.read(), *(each.grad.read() for each in network.weights)]


@pytest.mark.parametrize("name", ["plain", "large groups", "depthwise"])
def test_threads_change_no_bit(monkeypatch, name):
    monkeypatch.setattr(cpu, "_usable_cores", lambda: 3)
    limit_panels(monkeypatch, cpu.CPU, 80)
    case, results = CASES[name], []
    for count in (2, 3, 1):
        with flags.overridden(trainer_count=count):
            results.append(results_of(case, random_images(50, *case.image)))
        assert cpu.CPU.threads >= count
    for one, two, three in zip(*results, strict=True):
        assert one.tobytes() == two.tobytes() == three.tobytes()


@pytest.fixture
def baseline_instructions():
    cpu.CPU.limit_instruction_set(0)
    yield
    cpu.CPU.limit_instruction_set(2)


@each_case
def test_on_any_x86_64(baseline_instructions, case):
    case.check()


def test_works_without_a_blas_of_its_own(monkeypatch):
    monkeypatch.setattr(cpu.CPU, "_gemm", cpu._numpy_gemm)
    limit_panels(monkeypatch, cpu.CPU, 20)
    CASES["large groups"].check()


@pytest.mark.parametrize("shape", [(64, 4, 30, 30), (1, 4, 240, 240), (1, 4, 3, 20_000)])
def test_scratch_memory_does_not_grow_with_the_input(shape):
    network = network_of(Case().layer)
    run, _ = forward(network, random_images(*shape))
    backward(network, run, np.ones(run.outputs[0].value.shape))
    scratch = sum(each.capacity for each in run.workspace._scratch.values())
    assert scratch < 2 * cpu.CPU.block_values * cpu.CPU.threads
