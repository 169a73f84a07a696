"""The five loops that run kernels, on grids that take each of their layouts."""

import numpy as np
import pytest

from paddle_compat.devices import get_device

GRIDS = [(1, 1), (3, 10), (70, 1), (9, 33), (5, 257), (2, 16_500), (17_000, 1), (600, 40)]
EMPTY_GRIDS = [(0, 0), (0, 3), (3, 0)]


def whole_numbers(rows, cols):
    """Sums of these are exact in any order."""
    return np.random.default_rng(rows + cols).integers(-9, 10, (rows, cols)).astype(np.float32)


def inside_guards(device, values):
    """A tensor at an odd offset between two sentinels, and a check that these are unchanged."""
    block = device.from_host(np.concatenate([[777.0], values.ravel(), [777.0]]))

    def read():
        flat = block.read().ravel()
        assert flat[0] == flat[-1] == 777
        return flat[1:-1].reshape(values.shape)

    return block.view(1, *values.shape), read


@pytest.mark.parametrize(("rows", "cols"), GRIDS + EMPTY_GRIDS)
def test_map_runs_each_cell_once(device, rows, cols):
    values, bias = whole_numbers(rows, cols), whole_numbers(1, cols)
    tensor, read = inside_guards(device, values)
    device.kernels.add_bias(rows, cols, tensor, device.from_host(bias))
    np.testing.assert_array_equal(read(), values + bias)


@pytest.mark.parametrize(("rows", "cols"), GRIDS + EMPTY_GRIDS)
def test_row_reductions_overwrite_their_output(device, rows, cols):
    values = whole_numbers(rows, cols) - 20
    out, read = inside_guards(device, np.full((rows, 1), np.nan))
    device.kernels.sum_rows(rows, cols, out, device.from_host(values))
    np.testing.assert_array_equal(read()[:, 0], values.sum(1))
    values[:, -1:] = -5
    device.kernels.max_of_rows(rows, cols, out, device.from_host(values))
    np.testing.assert_array_equal(read()[:, 0], values.max(1, initial=-np.inf))


@pytest.mark.parametrize(("rows", "cols"), GRIDS + EMPTY_GRIDS)
def test_column_sum_adds_to_its_output(device, rows, cols):
    values, before = whole_numbers(rows, cols), whole_numbers(1, cols)
    out, read = inside_guards(device, before)
    device.kernels.sum_columns(rows, cols, out, device.from_host(values))
    np.testing.assert_array_equal(read()[0], before[0] + values.sum(0))


@pytest.mark.parametrize("cols", [1, 5, 70])
@pytest.mark.parametrize("scattered", [False, True])
def test_segment_sum_adds_to_its_targets(device, cols, scattered):
    starts = np.cumsum([0, 3, 0, 1, 100, 8, 9, *[2] * 40])
    segments = len(starts) - 1
    targets = np.arange(segments)[::-1] + 2 if scattered else np.arange(segments)
    values, expected = whole_numbers(starts[-1], cols), whole_numbers(segments + 2, cols)
    out, read = inside_guards(device, expected)
    on_device = device.from_host(targets) if scattered else None
    device.kernels.sum_segments(
        segments, cols, out, device.from_host(starts), on_device, device.from_host(values)
    )
    for target, start, end in zip(targets, starts, starts[1:], strict=False):
        expected[target] += values[start:end].sum(0)
    np.testing.assert_array_equal(read(), expected)


def test_the_sum_of_a_row_does_not_depend_on_its_batch(gpu):
    values = gpu.from_host(np.random.default_rng(0).normal(size=(40, 300)))
    together, alone = gpu.empty(40, 1), gpu.empty(1, 1)
    gpu.kernels.sum_rows(40, 300, together, values)
    gpu.kernels.sum_rows(1, 300, alone, values.row_slice(17, 18))
    assert together.read()[17] == alone.read()[0]


def test_numpy_numbers_are_numbers(device):
    one, two = np.int64(1), np.int32(2)
    whole = device.zeros(3 * one, two)
    first, second, third = (whole.row_slice(i, i + one) for i in np.arange(3))
    device.kernels.fill(one, two, first, np.float32(1.5))
    device.kernels.copy_columns(one, two, second, two, first, True)
    device.gemm(first.col_slice(0, one), second, third, alpha=two)
    first.copy_from(get_device("cpu").from_host([[0.0, 0.0], [7.0, 8.0]]).row_slice(one, 2))
    second.copy_from(third)
    third.zero()
    assert whole.read().tolist() == [[7, 8], [4.5, 4.5], [0, 0]]
    second.write([5, 6])
    assert second.read().tolist() == [[5, 6]]


def test_a_number_beyond_float32_is_infinite(device):
    out = device.empty(1, 1)
    device.kernels.fill(1, 1, out, -1e300)
    assert out.read()[0, 0] == -np.inf


def test_wrong_arguments_never_reach_the_gpu(gpu):
    for wrong in (get_device("cpu").zeros(1, 1), gpu.from_host([1]), np.zeros(1, np.float32)):
        with pytest.raises(TypeError, match=f"fill expected a float32 tensor on {gpu.name}"):
            gpu.kernels.fill(1, 1, wrong, 0.0)
    with pytest.raises(TypeError, match="takes 4 arguments, got 3"):
        gpu.kernels.fill(1, 1, gpu.zeros(1, 1))
    with pytest.raises(ValueError, match="negative grid"):
        gpu.kernels.fill(-1, 1, gpu.zeros(1, 1), 0.0)
    with pytest.raises(AttributeError, match="no kernel 'nothing'"):
        gpu.kernels.nothing(1, 1)
