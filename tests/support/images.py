"""Plain NumPy forms of the image layers, and a check of a layer against one of them.

Images are (batch, channel, y, x) arrays and pairs are (y, x).
"""

import numpy as np

from paddle_compat.config import helpers
from paddle_compat.constants import PASS_TRAIN
from paddle_compat.devices import get_device
from paddle_compat.nn.network import Network
from paddle_compat.nn.signals import Signal
from support.networks import model_of


def image_layer(shape, name="image"):
    """A data layer for (channels, height, width) images."""
    channels, height, width = shape
    return helpers.data_layer(name, channels * height * width, height=height, width=width)


def random_images(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("f4")


def _taps(size, stride, dilation, positions):
    """Each tap, and the slices of the padded image that it reads."""
    for tap in np.ndindex(*size):
        starts = np.multiply(tap, dilation)
        ends = starts + np.multiply(positions, stride)
        yield tap, (..., *map(slice, starts, ends, stride))


def _spans(size, dilation):
    return (np.array(size) - 1) * dilation + 1


def convolve(images, filters, stride=(1, 1), padding=(0, 0), dilation=(1, 1), groups=1):
    padded = np.pad(images, [(0, 0), (0, 0), *((each, each) for each in padding)])
    padded = padded.reshape(len(images), groups, -1, *padded.shape[2:])
    filters = filters.reshape(groups, -1, *filters.shape[1:])
    positions = (padded.shape[3:] - _spans(filters.shape[3:], dilation)) // stride + 1
    out = sum(
        np.einsum("ngcyx,gfc->ngfyx", padded[under], filters[(..., *tap)])
        for tap, under in _taps(filters.shape[3:], stride, dilation, positions)
    )
    return out.reshape(len(images), -1, *positions)


def convolve_transposed(images, filters, stride=(1, 1), padding=(0, 0), dilation=(1, 1), groups=1):
    images = images.reshape(len(images), groups, -1, *images.shape[2:])
    filters = filters.reshape(groups, -1, *filters.shape[1:])
    sides = (np.array(images.shape[3:]) - 1) * stride + _spans(filters.shape[3:], dilation)
    out = np.zeros((len(images), groups, filters.shape[2], *sides))
    for tap, under in _taps(filters.shape[3:], stride, dilation, images.shape[3:]):
        out[under] += np.einsum("ngcyx,gcf->ngfyx", images, filters[(..., *tap)])
    return out.reshape(len(images), -1, *sides)[(..., *map(slice, padding, sides - padding))]


def pool(images, reduce, size, stride, padding=(0, 0), rounding=np.ceil):
    """`reduce` gets the pixels of a window that lie inside the image, on the last two axes."""
    room = np.array(images.shape[2:]) + 2 * np.array(padding) - size
    positions = rounding(room / stride).astype(int) + 1
    out = np.empty((*images.shape[:2], *positions))
    for position in np.ndindex(*positions):
        starts = np.multiply(position, stride) - padding
        window = images[(..., *map(slice, np.maximum(starts, 0), starts + size))]
        out[(..., *position)] = reduce(window, axis=(2, 3))
    return out


def network_of(build):
    """On the default device, with random values in every parameter that learns."""
    network = Network(model_of(build), get_device(None))
    for weights in network.weights:
        if not weights.is_static:
            weights.value.write(random_images(weights.size, seed=100 + weights.index))
    return network


def forward(network, *batches, pass_type=PASS_TRAIN):
    """The run and its input signals. A batch with four axes brings its frame along."""
    run, signals = network.start_run(pass_type), {}
    for name, batch in zip(network.input_names, batches, strict=True):
        signal = signals[name] = Signal(network.device.from_host(batch))
        signal.name, signal.needs_grad = name, True
        if batch.ndim == 4:
            signal.frame = batch.shape[2:]
    network.run_layers(run, signals)
    return run, list(signals.values())


def backward(network, run, grad):
    run.outputs[0].grad = network.device.from_host(grad)
    network.backward(run)


def check_layer(network, reference, *batches):
    """Compare the output and every gradient with `reference(*batches, *flat_parameters)`.

    Returns the output's frame.
    """
    learned = [each for each in network.weights if each.grad is not None]
    operands = [*batches, *(each.value.read().ravel() for each in learned)]
    operands = [each.astype("f8") for each in operands]
    expected = reference(*operands)
    grad = random_images(*expected.shape, seed=1)
    for weights in learned:
        weights.grad.zero()

    run, signals = forward(network, *batches)
    output = run.outputs[0]
    found = output.value.read()
    np.testing.assert_allclose(found, expected.reshape(len(expected), -1), rtol=1e-4, atol=1e-4)
    backward(network, run, grad)
    tensors = [run.grad(each) for each in signals] + [each.grad for each in learned]
    gradients = [each.read() for each in tensors]
    for index, gradient in enumerate(gradients):
        _check_slopes(reference, operands, index, grad, gradient.reshape(operands[index].shape))

    # A second pass must add to the gradients that are there.
    again, signals = forward(network, *batches)
    for signal, tensor in zip(signals, tensors, strict=False):
        signal.grad = tensor
    backward(network, again, grad)
    for tensor, first in zip(tensors, gradients, strict=True):
        np.testing.assert_allclose(tensor.read(), 2 * first, rtol=1e-4, atol=1e-4)
    return output.frame


def _check_slopes(reference, operands, index, grad, gradient):
    step = 1e-7
    for seed in (2, 3):
        direction = random_images(*gradient.shape, seed=seed).astype("f8")
        ends = [
            reference(*operands[:index], operands[index] + move, *operands[index + 1 :])
            for move in (step * direction, -step * direction)
        ]
        slope = ((ends[0] - ends[1]) * grad).sum() / (2 * step)
        tolerance = 1e-4 * (1 + np.linalg.norm(gradient))
        assert abs((gradient * direction).sum() - slope) < tolerance, f"operand {index}"
