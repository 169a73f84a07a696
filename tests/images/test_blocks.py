"""The CPU's image layers in blocks give what the plain layers give, on random networks."""

import numpy as np
import pytest

from paddle_compat import _compute
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.devices.cpu import CPU, HostAllocation
from paddle_compat.nn.blocked.signals import BlockedSignal
from paddle_compat.nn.images import block_correlation
from support.images import (
    check_layer,
    convolve,
    convolve_transposed,
    image_layer,
    network_of,
    random_images,
)
from support.networks import batch_of, machine_of


@pytest.fixture(params=["avx2", "avx512"], autouse=True)
def vectors(request):
    wanted = request.param_index + 1
    if CPU.limit_instruction_set(wanted) != wanted:
        pytest.skip(f"this CPU has no {request.param}")
    yield
    CPU.limit_instruction_set(2)


@pytest.fixture(autouse=True)
def new_memory_holds_nans(monkeypatch):
    """The padding of a block may hold anything, and must never reach a real channel."""

    def allocate(nbytes):
        allocation = HostAllocation(nbytes)
        allocation._bytes[:] = 255
        return allocation

    monkeypatch.setattr(CPU, "allocate", allocate)


@pytest.fixture
def winograd(monkeypatch):
    """Uses it wherever it can be used, and not only where it pays."""
    monkeypatch.setattr(block_correlation, "_TILE_COST", -(10**9))


@pytest.fixture(params=[False, True], ids=["packed", "unpacked"])
def unpacked(request, monkeypatch):
    """Whether the forward pass reads the filters where they lie, whatever the sizes."""
    monkeypatch.setattr(
        block_correlation.BlockCorrelation, "_is_mostly_filters", lambda *_: request.param
    )


def fast_and_plain(build):
    fast = machine_of(build)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CPU, "lanes", 0)
        plain = machine_of(build)
    for layer in plain._network.graph.layers:
        for bank in getattr(layer, "_banks", ()):
            bank._packed = None  # so that it unfolds its images
    for machine in (fast, plain):
        for weights in machine._network.weights:
            if weights.name.endswith(".w2"):  # the moving variances
                weights.value.write(np.ones(weights.size))
    return fast, plain


def assert_close(found, expected, what=""):
    scale = max(np.abs(expected).max(), 1)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-5 * scale, err_msg=what)


def assert_same_gradients(machines, images):
    args, out = batch_of(images), api.Arguments.createArguments(0)
    for machine in machines:
        machine.forwardBackward(args, out, api.PASS_TRAIN)
    assert_same_state(*machines)


def conv_layer(layer, channels, filters, size, stride=(1, 1), padding=(0, 0), **options):
    pairs = {"filter_size": size, "stride": stride, "padding": padding}
    pairs["dilation"] = options.pop("dilation", (1, 1))
    options |= {name: x for name, (_, x) in pairs.items()}
    options |= {f"{name}_y": y for name, (y, _) in pairs.items()}
    return h.img_conv_layer(layer, num_filters=filters, num_channels=channels, **options)


def check_convolution(shape, filters, size, rows, method, **window):
    def build():
        image = image_layer(shape)
        return conv_layer(image, shape[0], filters, size, act=h.LinearActivation(), **window)

    def reference(images, weights, biases):
        weights = weights.reshape(filters, -1, *size)
        return convolve(images, weights, **window) + biases[:, None, None]

    network = network_of(build)
    # Sums of this size are what the tolerance of `check_layer` is made for.
    network.weights[0].value.write(network.weights[0].value.read() / np.sqrt(shape[0]))
    check_layer(network, reference, random_images(rows, *shape))
    assert {key[0] for key in network.graph.layers[0]._banks[0]._packed} == {method}


@pytest.mark.parametrize("seed", range(25))
def test_direct_convolution_of_a_random_shape(unpacked, seed):
    random = np.random.default_rng(seed)

    def pair(low, high):
        return tuple(random.integers(low, high + 1, 2).tolist())

    size, dilation = pair(1, 4), pair(1, 2) if seed % 3 == 0 else (1, 1)
    channels = int(random.choice([1, 3, 5, 8, 16, 20, 70]))
    window = {"stride": pair(2, 3) if seed % 2 else (1, 2), "padding": pair(0, 2 * (seed % 4 > 0))}
    shape = (channels, *pair(7, 30 if channels < 8 else 12))
    filters, rows = int(random.choice([8, 13, 16, 24, 33, 70])), int(random.integers(1, 6))
    check_convolution(shape, filters, size, rows, "direct", dilation=dilation, **window)


@pytest.mark.parametrize("seed", range(16))
def test_winograd_convolution_of_a_random_shape(winograd, unpacked, seed):
    random = np.random.default_rng(seed)
    taps = 5 if seed % 3 == 0 else 3
    padding = tuple(random.integers(0, taps + 1, 2).tolist())
    channels, filters = random.choice([16, 20, 33, 70], 2).tolist()
    frame = random.integers(taps, 24 if channels + filters < 60 else 11, 2).tolist()
    rows = int(random.integers(1, 7))
    check_convolution((channels, *frame), filters, (taps, taps), rows, "winograd", padding=padding)


@pytest.mark.parametrize(
    ("frame", "taps", "padding"),
    [((12, 12), 5, (0, 0)), ((21, 22), 5, (0, 0)), ((9, 7), 5, (1, 0)), ((6, 13), 3, (0, 1))],
)
def test_winograd_gradient_of_images_with_more_tiles_than_their_outputs(
    winograd, frame, taps, padding
):
    def build():
        first = conv_layer(image_layer((3, *frame)), 3, 20, (1, 1), act=h.LinearActivation())
        readers = [
            conv_layer(first, 20, count, (taps, taps), padding=padding) for count in (17, 70)
        ]
        return h.sum_cost(h.fc_layer(readers, 2, act=h.LinearActivation()))

    assert_same_gradients(tamed(*fast_and_plain(build)), random_images(7, 3 * frame[0] * frame[1]))


@pytest.mark.parametrize(
    ("channels", "filters", "taps", "stride", "groups"),
    [
        (520, 260, 1, 1, 1),
        (270, 70, 3, 2, 1),
        (220, 70, 3, 1, 1),
        (80, 67, 5, 1, 1),
        (115, 24, 7, 2, 1),
        (400, 150, 3, 1, 2),
    ],
)
def test_many_filters_on_few_positions_need_no_packed_copy(channels, filters, taps, stride, groups):
    def build():
        window = {"stride": stride, "padding": taps // 2, "groups": groups}
        return h.img_conv_layer(
            image_layer((channels, 7, 8)), taps, filters, None, channels, **window
        )

    fast, plain = fast_and_plain(build)
    for turn in range(4):  # eager, recorded and replayed
        args = batch_of(random_images(2, channels * 56, seed=turn) / np.sqrt(channels))
        for machine in (fast, plain):
            views(machine)[0][-1] += 1
            machine.forwardTest(args)
        assert_same_state(fast, plain)
    assert not fast._network.graph.layers[0]._banks[0]._packed


@pytest.mark.parametrize("seed", range(16))
def test_grouped_convolution_of_a_random_shape(seed):
    random = np.random.default_rng(seed)
    size, stride, padding, dilation = (
        tuple(random.integers(low, high + 1, 2).tolist())
        for low, high in [(1, 4), (1, 3), (0, 3), (1, 2)]
    )
    window = {"stride": stride, "padding": padding, "dilation": dilation}
    if seed % 2:
        method, channels = "depthwise", int(random.choice([8, 13, 32, 61, 250]))
        groups = filters = channels
    else:
        method, groups = "direct", int(random.integers(2, 5))
        channels, filters = (groups * int(random.choice(each)) for each in ([1, 3, 9], [16, 19]))
    shape, rows = (channels, *random.integers(7, 12, 2).tolist()), int(random.integers(1, 4))
    check_convolution(shape, filters, size, rows, method, groups=groups, **window)


@pytest.mark.parametrize(("taps", "stride"), [(3, 1), (3, 2), (4, 2), (5, 1)])
def test_a_sum_of_transposed_convolutions(winograd, unpacked, taps, stride):
    shape, filters, window = (20, 5, 5), 17, {"stride": (stride, stride), "padding": (1, 1)}

    def build():
        image, linear = image_layer(shape), h.LinearActivation()
        options = {"num_channels": 20, "stride": stride, "padding": 1, "trans": True}
        parts = [h.conv_projection(image, taps, filters, **options) for _ in range(2)]
        return h.mixed_layer(input=parts, act=linear, bias_attr=False)

    def reference(images, *weights):
        return convolve_transposed(images, sum(weights).reshape(20, filters, taps, taps), **window)

    check_layer(network_of(build), reference, random_images(3, *shape) / 4)


def random_network(seed):
    """Every layer that has a blocked form, among plain ones, with outputs that have two readers."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def finish():
        act = pick(*[h.ReluActivation] * 3, h.LinearActivation, h.TanhActivation, h.AbsActivation)
        extra = pick({}, {}, {}, {"drop_rate": 0.3}, {"error_clipping_threshold": 0.05})
        return {"act": act(), "layer_attr": h.ExtraAttr(**extra)}

    def conv(layer, channels, **options):
        size = pick(1, 3, 3, 5)
        options |= {"padding": size // 2, "bias_attr": pick(None, False)}
        return h.img_conv_layer(layer, size, filters, num_channels=channels, **options, **finish())

    def unit(layer):
        layer = conv(layer, filters, groups=pick(1, 1, 1, 2, filters))
        if not pick(0, 1):
            return layer
        # With a smaller epsilon, a channel that is nearly all zeros would magnify the rounding.
        return h.batch_norm_layer(layer, num_channels=filters, epsilon=0.01, **finish())

    filters = pick(8, 16, 20, 32)
    layer = conv(image_layer((3, 8, 10)), 3)
    kept = layer
    for _ in range(3):
        terms = pick([unit(layer)], [unit(layer), layer], [unit(kept), unit(layer), kept])
        terms += pick([], [], [h.slope_intercept_layer(layer, slope=0.5)])
        layer = h.addto_layer(terms, bias_attr=False, **finish())
    kind = pick(h.MaxPooling, h.AvgPooling)()
    window = pick({"stride": 2, "pool_size": 2}, {"stride": 2, "pool_size": 3, "padding": 1})
    pooled = h.img_pool_layer(layer, num_channels=filters, pool_type=kind, **window)
    return h.sum_cost(h.fc_layer([pooled, kept], 2, act=h.LinearActivation()))


def tamed(*machines):
    """Weights that keep the values near 1 from layer to layer."""
    for machine in machines:
        for weights in machine._network.weights:
            if weights.size > 100:
                weights.value.write(weights.value.read() / 4)
    return machines


def everything(machine):
    """The output and gradient of each layer, and the value and gradient of each parameter."""
    found = {}
    for name in machine._network.layers:
        slot = machine.getLayerOutput(name)
        found[name] = slot.getSlotValue(0).copyToNumpyMat()
        if (grad := slot.getSlotGrad(0)) is not None:
            found[f"gradient of {name}"] = grad.copyToNumpyMat()
    for weights in machine._network.weights:
        found[weights.name] = weights.value.read()
        if weights.grad is not None:
            found[f"gradient of {weights.name}"] = weights.grad.read()
    return found


def assert_same_state(fast, plain):
    found, expected = everything(fast), everything(plain)
    assert found.keys() == expected.keys()
    for name in expected:
        assert_close(found[name], expected[name], name)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_network(seed):
    fast, plain = tamed(*fast_and_plain(lambda: random_network(seed)))
    out = api.Arguments.createArguments(0)
    for turn in range(7):  # eager, recorded and replayed
        args = batch_of(random_images(3, 240, seed=turn))
        for machine in (fast, plain):
            if turn % 2:
                machine.forwardTest(args)
            else:
                machine.forwardBackward(args, out, api.PASS_TRAIN)
        assert_same_state(fast, plain)
    signals = fast._network.last_run.signals.values()
    assert any(isinstance(each, BlockedSignal) for each in signals)


@pytest.mark.parametrize("other_reader", ["none", "before", "after", "pooling"])
def test_pooling_takes_its_gradient_through_a_relu_that_may_have_other_readers(other_reader):
    def build():
        first = h.img_conv_layer(image_layer((3, 8, 8)), 3, 16, num_channels=3, padding=1)
        readers = [h.img_conv_layer(first, 1, 16)] if other_reader == "before" else []
        readers.append(h.img_pool_layer(first, 2, stride=2))
        if other_reader == "after":
            readers.append(first)
        elif other_reader == "pooling":
            readers.append(h.img_pool_layer(first, 3, stride=2, pool_type=h.AvgPooling()))
        return h.sum_cost(h.fc_layer(readers, 2, act=h.LinearActivation()))

    assert_same_gradients(fast_and_plain(build), random_images(3, 192))


def residual():
    first = h.img_conv_layer(image_layer((3, 8, 8)), 3, 16, num_channels=3, padding=1, name="first")
    each = h.img_conv_layer(h.img_conv_layer(first, 1, 32, groups=2), 3, 32, groups=32, padding=1)
    second = h.img_conv_layer(each, 3, 16, padding=1, act=h.LinearActivation(), name="second")
    total = h.addto_layer([h.batch_norm_layer(second, name="norm"), first], name="total")
    return h.sum_cost(h.fc_layer(total, 2, act=h.LinearActivation()))


def views(machine):
    buffers = (each.getBuf(api.PARAMETER_VALUE) for each in machine.getParameters())
    return [each.toNumpyArrayInplace() for each in buffers]


def test_a_write_through_a_view_takes_effect_in_the_next_call(winograd, unpacked):
    machines = fast_and_plain(residual)
    all_views = [views(machine) for machine in machines]
    args, out = batch_of(random_images(2, 192)), api.Arguments.createArguments(0)
    random = np.random.default_rng(0)
    for turn in range(4 * len(all_views[0])):
        index = turn % len(all_views[0])
        position = (0, -1, random.integers(len(all_views[0][index])))[turn % 3]
        for machine, own in zip(machines, all_views, strict=True):
            own[index][position] += 1
            if turn // len(own) % 2:
                machine.forwardBackward(args, out, api.PASS_TRAIN)
            else:
                machine.forwardTest(args)
        assert_same_state(*machines)


def test_a_fused_layer_reports_the_last_batch_after_its_parameters_change(unpacked):
    machines = fast_and_plain(residual)
    for machine in machines:
        for _ in range(3):
            machine.forwardTest(batch_of(random_images(2, 192)))
        for view in views(machine):
            view += 1
    assert_same_state(*machines)


def test_a_fused_layer_reports_the_last_batch_after_that_is_overwritten():
    def build():
        grey = image_layer((1, 6, 6))
        return h.batch_norm_layer(h.img_conv_layer(grey, 3, 16, num_channels=1, name="fused"))

    found = []
    for machine in fast_and_plain(build):
        args = batch_of(random_images(2, 36))
        machine.forwardTest(args)
        args.getSlotValue(0).toNumpyMatInplace()[:] = 0
        found.append(machine.getLayerOutputs("fused")["fused"]["value"])
    assert_close(*found)


def unpadded():
    first = h.img_conv_layer(image_layer((3, 8, 8)), 1, 16, num_channels=3)
    pooled = h.img_pool_layer(h.img_conv_layer(first, 5, 16), 2, stride=2)
    return h.sum_cost(h.fc_layer(pooled, 2, act=h.LinearActivation()))


@pytest.mark.parametrize("build", [residual, unpadded])
def test_the_number_of_threads_changes_no_bit(winograd, unpacked, build):
    args, out = batch_of(random_images(70, 192)), api.Arguments.createArguments(0)
    results = []
    for threads in (1, 3):
        machine, _ = fast_and_plain(build)
        machine.forwardTest(args)
        _compute.set_threads(threads)
        try:
            machine.forwardBackward(args, out, api.PASS_TRAIN)
        finally:
            _compute.set_threads(1)
        results.append(everything(machine))
    for name, values in results[0].items():
        np.testing.assert_array_equal(results[1][name], values, err_msg=name)


def test_an_empty_batch(unpacked):
    machine, _ = fast_and_plain(residual)
    out = api.Arguments.createArguments(0)
    machine.forwardBackward(batch_of(np.zeros((0, 192))), out, api.PASS_TRAIN)
    assert machine.getLayerOutputs("norm")["norm"]["value"].shape == (0, 1024)
    assert not any(each.grad.read().any() for each in machine._network.weights if each.grad)


def test_batch_norm_keeps_its_digits_far_from_zero():
    def build():
        far = h.ParamAttr(name="far")
        image = h.img_conv_layer(image_layer((1, 9, 9)), 3, 8, num_channels=1, bias_attr=far)
        return h.batch_norm_layer(image, act=h.LinearActivation(), name="norm")

    found = []
    for machine in fast_and_plain(build):
        next(each for each in machine._network.weights if each.name == "far").value.write([1e3] * 8)
        out = api.Arguments.createArguments(0)
        machine.forward(batch_of(random_images(50, 81)), out, api.PASS_TRAIN)
        found.append(out.getSlotValue(0).copyToNumpyMat())
    np.testing.assert_allclose(*found, atol=1e-3)
