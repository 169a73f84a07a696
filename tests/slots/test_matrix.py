"""Dense matrices, on every device."""

import itertools

import numpy as np
import pytest

from paddle_compat._native import Matrix
from paddle_compat.errors import RangeError, UnsupportError

SIX = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_a_matrix_follows_the_flag_unless_told_otherwise(device):
    matrix = Matrix.createZero(3, 2)
    assert (matrix.isGpu(), matrix.device) == (device.is_gpu, device.name)
    assert (matrix.getHeight(), matrix.getWidth(), matrix.shape, len(matrix)) == (3, 2, (3, 2), 3)
    assert matrix.getData() == [0.0] * 6
    assert not matrix.isSparse()
    assert not Matrix.createZero(3, 2, useGpu=False).isGpu()
    assert not Matrix.createCpuDenseFromNumpy(SIX).isGpu()


def test_get_takes_the_row_first_and_set_the_column(device):
    matrix = Matrix.createDense(range(6), 2, 3)
    assert matrix.get(1, 0) == 3
    matrix.set(2, 0, 9.5)
    assert matrix.get(0, 2) == matrix[0, 2] == 9.5
    matrix[1, -1] = 7
    assert matrix.getData() == [0, 1, 9.5, 3, 4, 7]


@pytest.mark.parametrize(("height", "width"), [(32, 24), (2, 5), (1, 1), (0, 3)])
def test_get_accepts_real_cells_and_what_the_legacy_check_let_through(height, width):
    matrix = Matrix.createDense(range(height * width), height, width)
    for a, b in itertools.product(range(-1, 53), repeat=2):
        is_real = 0 <= a < height and 0 <= b < width
        passed_before = 0 <= a <= width and 0 <= b <= height and a * width + b < height * width
        if is_real or passed_before:
            assert matrix.get(a, b) == a * width + b
        else:
            with pytest.raises(RangeError, match=f"row {a}, column {b} is outside"):
                matrix.get(a, b)


@pytest.mark.parametrize("cell", [(2, 0), (0, 3), (-3, 0), (0, -4), (2**70, 0)])
def test_a_cell_outside_is_a_range_error(cell):
    matrix = Matrix.createDenseFromNumpy(SIX)
    with pytest.raises(RangeError):
        matrix[cell]
    with pytest.raises(IndexError):
        matrix[cell] = 1
    with pytest.raises(RangeError):
        matrix.set(cell[1], cell[0], 1)
    assert matrix.getData() == SIX.ravel().tolist()


def test_too_little_data_is_completed_with_zeros(device):
    assert Matrix.createDense([1, 2, 3], 3, 2).getData() == [1, 2, 3, 0, 0, 0]
    assert Matrix.createDense([], 1, 2).getData() == [0, 0]


def test_too_much_data_names_both_counts():
    with pytest.raises(ValueError, match="2x2 matrix holds 4 values, got 5"):
        Matrix.createDense([1, 2, 3, 4, 5], 2, 2)
    with pytest.raises(ValueError, match="holds 4 values, got more"):
        Matrix.createDense(itertools.count(), 2, 2)


def test_rows_given_to_create_dense_must_have_its_width():
    assert Matrix.createDense(SIX, 2, 3).getData() == SIX.ravel().tolist()
    with pytest.raises(ValueError, match=r"rows of 2 values, got shape \(2, 3\)"):
        Matrix.createDense(SIX, 3, 2)


@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0)])
def test_empty_matrices_work(device, shape):
    matrix = Matrix.createDenseFromNumpy(np.zeros(shape))
    assert matrix.shape == matrix.copyToNumpyMat().shape == shape
    assert matrix.getData() == []
    assert len(list(matrix)) == shape[0]
    assert matrix, "old programs test a slot for None by its truth"


def test_copies_to_and_from_numpy_are_independent(device):
    source = SIX.copy()
    matrix = Matrix.createDenseFromNumpy(source)
    source[0, 0] = 50
    copy = matrix.copyToNumpyMat()
    np.testing.assert_array_equal(copy, SIX, strict=True)
    copy[0, 1] = 60
    assert matrix[0, 1] == 1
    matrix.copyFromNumpyMat(copy)
    assert matrix[0, 1] == 60


def test_a_failed_copy_changes_nothing(device):
    matrix = Matrix.createDenseFromNumpy(SIX)
    with pytest.raises(RangeError, match=r"shape \(3, 2\) to a 2x3"):
        matrix.copyFromNumpyMat(SIX.T)
    with pytest.raises(TypeError, match="element 5 of data"):
        matrix.copyFromNumpyMat([[9, 9, 9], [9, 9, None]])
    assert matrix.getData() == SIX.ravel().tolist()


def test_a_matrix_can_be_filled_from_a_view_of_itself():
    matrix = Matrix.createDense(range(4), 2, 2)
    matrix.copyFromNumpyMat(matrix.toNumpyMatInplace().T)
    assert matrix.getData() == [0, 2, 1, 3]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_memory_is_shared_both_ways_with_np_matrix():
    source = np.matrix(SIX)
    matrix = Matrix.createCpuDenseFromNumpy(source, False)
    source[0, 1] = 8
    assert matrix.get(0, 1) == 8
    matrix.toNumpyMatInplace()[1, 1] = -1
    assert source[1, 1] == -1


def test_rows_and_slices_are_numpy_arrays(device):
    matrix = Matrix.createDenseFromNumpy(SIX)
    assert [row.tolist() for row in matrix] == SIX.tolist()
    assert [row.tolist() for row in reversed(matrix)] == SIX.tolist()[::-1]
    for key in [1, -2, np.s_[1:], np.s_[5:], np.s_[::-1], np.s_[:, 1], np.s_[0, 1:], [1, 0]]:
        np.testing.assert_array_equal(matrix[key], SIX[key], strict=True)
    with pytest.raises(RangeError, match="row 2"):
        matrix[2]
    matrix[0] = [7, 8, 9]
    matrix[:, 0] = -1
    assert matrix.getData() == [-1, 8, 9, -1, 4, 5]


def test_a_row_of_a_gpu_matrix_refuses_a_write_that_would_be_lost(gpu):
    matrix = Matrix.createGpuDenseFromNumpy(SIX)
    with pytest.raises(ValueError, match="read-only"):
        matrix[0][1] = 5


def test_gpu_memory_has_no_numpy_view(gpu):
    matrix = Matrix.createDenseFromNumpy(SIX)
    for view in [Matrix.toNumpyMatInplace, np.asarray]:
        with pytest.raises(UnsupportError, match=gpu.name):
            view(matrix)
    with pytest.raises(UnsupportError, match="copy=True"):
        Matrix.createDenseFromNumpy(SIX, False)


def test_to_copies_only_between_devices(device):
    on_host = Matrix.createCpuDenseFromNumpy(SIX)
    moved = on_host.to(device.name)
    assert moved.device == device.name
    assert moved.to("cpu").getData() == on_host.getData()
    moved[0, 0] = 4
    assert on_host[0, 0] == (0 if device.is_gpu else 4)


def test_repr_is_short_and_tells_the_shape_and_the_device(device):
    assert repr(Matrix.createZero(500, 400)).startswith(f"<Matrix 500x400 on {device.name}")
    assert len(repr(Matrix.createZero(500, 400))) < 200
    assert "[[0., 1., 2.], [3., 4., 5.]]" in repr(Matrix.createCpuDenseFromNumpy(SIX))
