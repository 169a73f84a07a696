"""Kernels that no other test launches on OpenCL in its own process, where Oclgrind finds them."""

import numpy as np
import pytest

from paddle_compat.devices import get_device


def test_touched_rows_are_packed_and_unpacked(device):
    gradient = np.arange(15.0).reshape(5, 3)
    touched, packed, restored = device.from_host([3, 1]), device.empty(2, 3), device.zeros(5, 3)
    device.kernels.pack_touched_rows(2, 3, touched, packed, device.from_host(gradient))
    np.testing.assert_array_equal(packed.read(), gradient[[3, 1]])
    device.kernels.unpack_touched_rows(2, 3, touched, packed, restored)
    gradient[[0, 2, 4]] = 0
    np.testing.assert_array_equal(restored.read(), gradient)


@pytest.mark.parametrize("activation", [0, 1])
def test_a_population_of_networks_agrees_with_the_cpu(gpu, activation):
    networks, cases, inputs, nodes = 4, 5, 3, 2
    random = np.random.default_rng(0)
    weights = random.normal(size=(networks, (inputs + 2) * nodes + 1))
    values = random.normal(size=(inputs, cases))

    def outputs(device):
        out, operands = device.empty(networks, cases), map(device.from_host, (weights, values))
        device.kernels.ann_outputs(*out.shape, out, *operands, inputs, nodes, activation, -np.inf)
        return out.read()

    np.testing.assert_allclose(outputs(gpu), outputs(get_device("cpu")), rtol=1e-5, atol=1e-6)
