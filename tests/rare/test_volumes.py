"""The 3-D layers, against PyTorch."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from paddle_compat.constants import PARAMETER_GRADIENT
from support.networks import batch_of, buffers, cost_and_input_gradients, machine_of

torch = pytest.importorskip("torch")
F = torch.nn.functional

SIDES = (4, 5, 6)


def assert_like_torch(build, channels, formula):
    """The squared error to a random target, and its gradients. `formula` takes flat parameters."""

    def network():
        x = h.data_layer("x", channels * np.prod(SIDES), *SIDES)
        layer = build(x)
        return h.square_error_cost(layer, h.data_layer("target", layer.size))

    random, machine = np.random.default_rng(0), machine_of(network)
    x = random.normal(size=(2, channels, *SIDES))
    leaves = [
        torch.tensor(each, dtype=float, requires_grad=True) for each in (x, *buffers(machine))
    ]
    out = formula(*leaves).flatten(1)
    target = random.normal(size=out.shape)
    cost = ((out - torch.tensor(target)) ** 2).sum(1)
    cost.sum().backward()
    found = cost_and_input_gradients(machine, batch_of(x.reshape(2, -1), target), 0)
    pairs = zip(
        (*found, *buffers(machine, PARAMETER_GRADIENT)),
        (cost.detach(), *(each.grad for each in leaves)),
        strict=True,
    )
    for ours, theirs in pairs:
        tolerance = 1e-5 * float(theirs.abs().max())
        np.testing.assert_allclose(ours.ravel(), theirs.ravel(), rtol=1e-4, atol=tolerance)


# The config's order is (x, y, z), and PyTorch's the reverse.
WINDOW = {"filter_size": (3, 1, 2), "stride": (2, 1, 3), "padding": (0, 1, 2)}
TORCH_WINDOW = {"stride": (3, 1, 2), "padding": (2, 1, 0)}
LINEAR = h.LinearActivation()


@pytest.mark.parametrize(("groups", "shared_biases"), [(1, True), (2, False)])
def test_convolution(device, groups, shared_biases):
    def build(x):
        options = {"groups": groups, "shared_biases": shared_biases, "act": LINEAR}
        return h.img_conv3d_layer(x, num_filters=6, **WINDOW, **options)

    def formula(x, weights, bias):
        out = F.conv3d(x, weights.view(6, -1, 2, 1, 3), groups=groups, **TORCH_WINDOW)
        return out + bias.view((6, 1, 1, 1) if shared_biases else out.shape[1:])

    assert_like_torch(build, 4, formula)


@pytest.mark.filterwarnings("ignore:.*reads only the first 4 channels")
@pytest.mark.parametrize(("channels", "groups"), [(4, 2), (2, 1), (2, 2), (6, 1)])
def test_transposed_convolution(device, channels, groups):
    def build(x):
        return h.img_conv3d_layer(x, num_filters=4, **WINDOW, groups=groups, trans=True, act=LINEAR)

    def formula(x, weights, bias):
        # Stored as (filter, z, y, x, channel), for as many channels as there are filters.
        used = min(channels, 4) // groups
        weights = weights.view(groups, 4 // groups, 2, 1, 3, -1)[..., :used].movedim(5, 1)
        return F.conv_transpose3d(
            x[:, :4], weights.flatten(0, 1), bias, groups=groups, **TORCH_WINDOW
        )

    assert_like_torch(build, channels, formula)


@pytest.mark.parametrize("ceil_mode", [True, False])
@pytest.mark.parametrize("is_mean", [True, False])
def test_pooling(device, is_mean, ceil_mode):
    def build(x):
        kind = h.AvgPooling() if is_mean else None
        return h.img_pool3d_layer(
            x, (3, 2, 3), pool_type=kind, stride=(2, 2, 1), padding=(1, 0, 1), ceil_mode=ceil_mode
        )

    def formula(x):
        window = ((3, 2, 3), (1, 2, 2), (1, 0, 1))
        if is_mean:
            return F.avg_pool3d(x, *window, ceil_mode, count_include_pad=False)
        return F.max_pool3d(x, *window, ceil_mode=ceil_mode)

    assert_like_torch(build, 2, formula)


def test_a_padding_of_zero_after_another_is_the_legacy_one_with_a_warning():
    with pytest.warns(UserWarning, match="means the padding of x"):
        machine = machine_of(
            lambda: h.img_conv3d_layer(h.data_layer("x", 8, 2, 2, 2), 1, 1, padding=(1, 0, 0))
        )
    assert machine.forwardTest(batch_of(np.ones((1, 8))))[0]["value"].shape == (1, 64)
