"""Sparse rows and ids as the inputs of weight matrices."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from support.networks import (
    assert_gradients,
    batch_of,
    buffers,
    gradients_of,
    machine_of,
    output_of,
    scalar_cost,
    sparse_matrix,
)

DENSE = np.array([[0, 2, 0, 0, -1, 0], [0, 0, 0, 0, 0, 0], [0.5, 3, 0, 0, 0, 0]])


def connected(**options):
    return scalar_cost(h.fc_layer(h.data_layer("x", 6), 19, param_attr=h.ParamAttr(**options)))


@pytest.mark.parametrize("binary", [False, True])
def test_sparse_rows_act_as_their_dense_form(device, binary):
    dense = batch_of((DENSE != 0) * 1.0 if binary else DENSE)
    sparse = batch_of(sparse_matrix(DENSE, binary))
    first, second = machine_of(connected), machine_of(connected)
    np.testing.assert_allclose(output_of(first, sparse), output_of(second, dense), 1e-5, 1e-6)
    for got, want in zip(gradients_of(first, sparse), gradients_of(second, dense), strict=True):
        np.testing.assert_allclose(got, want, 1e-5, 1e-6)


def test_embedding_adds_up_a_repeated_id(device):
    args = batch_of([4, 1, 4, 4])
    machine = machine_of(lambda: h.embedding_layer(h.data_layer("x", 5), 3))
    table = buffers(machine)[0].reshape(5, 3)
    np.testing.assert_array_equal(output_of(machine, args), table[[4, 1, 4, 4]])
    assert_gradients(
        machine_of(lambda: scalar_cost(h.embedding_layer(h.data_layer("x", 5), 3))), args
    )


@pytest.mark.parametrize("bad", [5, -2, 2**31 - 1])
def test_an_id_beyond_the_table_is_refused(device, bad):
    machine = machine_of(lambda: h.embedding_layer(h.data_layer("x", 5), 3, name="words"))
    with pytest.raises(ValueError, match=f"layer 'words'.*id {bad} in row 1.* 0 to 4"):
        machine.forwardTest(batch_of([0, bad]))


def test_a_sparse_row_of_another_width_is_refused():
    with pytest.raises(ValueError, match=r"__fc_layer_0__.* 5 values a row, expected 6"):
        machine_of(connected).forwardTest(batch_of(sparse_matrix(DENSE[:, :5])))


def test_sparse_update_learns_which_rows_were_touched():
    machine = machine_of(lambda: connected(sparse_update=True))
    weights = machine.getParameter(0)._weights
    gradients_of(machine, batch_of(sparse_matrix(DENSE[:1])))
    gradients_of(machine, batch_of(sparse_matrix(DENSE[2:])))
    assert weights.take_touched_rows().tolist() == [0, 1, 4]
    assert weights.take_touched_rows().tolist() == []
    gradients_of(machine, batch_of(DENSE))
    assert weights.take_touched_rows().tolist() == [0, 1, 2, 3, 4, 5]
