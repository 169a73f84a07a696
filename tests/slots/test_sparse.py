"""Sparse matrices, on every device."""

import numpy as np
import pytest

from paddle_compat import constants
from paddle_compat._native import Arguments, Matrix
from paddle_compat.errors import RangeError, UnsupportError

STARTS, COLUMNS, VALUES = [0, 3, 3, 4], [3, 0, 3, 1], [0.5, 2.0, 4.0, -1.0]
DENSE = [[2, 0, 0, 4.5], [0, 0, 0, 0], [0, -1, 0, 0]]


def filled(values=VALUES):
    matrix = Matrix.createSparse(3, 4, 4, not values)
    matrix.sparseCopyFrom(STARTS, COLUMNS, values)
    return matrix


def test_a_new_sparse_matrix_has_empty_rows(device):
    matrix = Matrix.createSparse(2, 5, 10)
    assert (matrix.isSparse(), matrix.isGpu(), matrix.shape) == (True, device.is_gpu, (2, 5))
    assert matrix.getSparseFormat() == constants.SPARSE_CSR
    assert matrix.getSparseValueType() == constants.SPARSE_NON_VALUE
    assert [matrix.getSparseRowCols(row) for row in range(2)] == [[], []]
    assert matrix.get(1, 4) == 0


def test_entries_are_kept_as_given(device):
    matrix = filled()
    assert matrix.getSparseValueType() == constants.SPARSE_VALUE
    assert [matrix.getSparseRowCols(row) for row in range(3)] == [[3, 0, 3], [], [1]]
    assert matrix.getSparseRowColsVal(0) == [(3, 0.5), (0, 2.0), (3, 4.0)]
    assert matrix.getData() == VALUES
    assert [part.tolist() for part in matrix.to_csr()] == [VALUES, COLUMNS, STARTS]


def test_entries_in_one_cell_add_up(device):
    matrix = filled()
    assert matrix.to_dense().device == device.name
    assert matrix.to_dense().copyToNumpyMat().tolist() == DENSE
    assert [[matrix[row, column] for column in range(4)] for row in range(3)] == DENSE
    assert [row.tolist() for row in matrix] == matrix[:].tolist() == DENSE
    assert filled([]).get(0, 3) == 2
    assert filled([]).getData() == [1] * 4


def test_one_row_of_a_huge_matrix_is_cheap():
    matrix = Matrix.createSparse(10**6, 10**6, 1)
    matrix.sparseCopyFrom([0] + [1] * 10**6, [7])
    assert matrix[0, 6:9].tolist() == [0, 1, 0]


def test_a_slot_sees_its_matrix_refilled_past_the_first_count(device):
    matrix = Matrix.createSparse(1, 9, 1)
    batch = Arguments.createArguments(1)
    batch.setSlotValue(0, matrix)
    columns = np.array([8, 2, 5], np.int32)
    matrix.sparseCopyFrom(np.array([0, 3]), columns)
    columns[0] = 10**6
    assert batch.getSlotValue(0).getSparseRowCols(0) == [8, 2, 5]


@pytest.mark.parametrize(
    ("starts", "columns", "values", "error", "message"),
    [
        ([0, 1, 1], [0], [1], ValueError, "3 rows needs 4 row starts, got 3"),
        ([], [], [], ValueError, "needs 4 row starts, got 0"),
        ([1, 1, 1, 1], [0], [1], ValueError, "must start at 0, got 1"),
        ([0, 9, 1, 1], [0], [1], ValueError, "row 1 runs from 9 to 1"),
        ([0, -1, 1, 1], [0], [1], ValueError, "row 0 runs from 0 to -1"),
        ([0, 1, 1, 2], [0], [1], ValueError, "columns given, 1, got 2"),
        ([0, 1, 1, 1], [0, 1], [1, 1], ValueError, "columns given, 2, got 1"),
        ([0, 1, 1, 1], [0], [], ValueError, "1 columns need as many values, got 0"),
        ([0, 1, 1, 1], [4], [1], RangeError, "column 4, outside a matrix of width 4"),
        ([0, 1, 1, 1], [-1], [1], RangeError, "column -1"),
        ([0, 1, 1, 1], [0.5], [1], ValueError, "element 0 of cols"),
        ([0, 1, 1, 1], [0], [None], TypeError, "element 0 of values"),
    ],
)
def test_a_bad_structure_is_refused_and_changes_nothing(starts, columns, values, error, message):
    matrix = filled()
    with pytest.raises(error, match=message):
        matrix.sparseCopyFrom(starts, columns, values)
    assert matrix[:].tolist() == DENSE


def test_values_are_not_dropped_from_a_binary_matrix():
    with pytest.raises(ValueError, match="isNonVal=False"):
        filled([]).sparseCopyFrom(STARTS, COLUMNS, VALUES)


def test_a_loose_column_is_readable_but_never_indexes_memory():
    matrix = Matrix._from_sparse([0, 1], [700], None, 1, 4)
    assert matrix.getSparseRowCols(0) == [700]
    with pytest.raises(RangeError, match="column 700"):
        matrix.to_dense()


@pytest.mark.parametrize("row", [-1, 3])
def test_a_row_outside_is_a_range_error(row):
    for read in [Matrix.getSparseRowCols, Matrix.getSparseRowColsVal]:
        with pytest.raises(RangeError, match=f"row {row}"):
            read(filled(), row)


@pytest.mark.parametrize(
    "call",
    [
        lambda: filled().toNumpyMatInplace(),
        lambda: filled().copyToNumpyMat(),
        lambda: filled().copyFromNumpyMat(DENSE),
        lambda: filled().set(0, 0, 1),
        lambda: np.asarray(filled()),
        lambda: filled([]).getSparseRowColsVal(0),
        lambda: Matrix.createZero(1, 1).getSparseRowCols(0),
        lambda: Matrix.createZero(1, 1).getSparseFormat(),
        lambda: Matrix.createZero(1, 1).getSparseValueType(),
        lambda: Matrix.createZero(1, 1).sparseCopyFrom([0, 0], []),
        lambda: Matrix.createSparse(1, 1, 1, True, True),
    ],
)
def test_an_operation_for_the_other_kind_is_unsupported(call):
    with pytest.raises(UnsupportError):
        call()
