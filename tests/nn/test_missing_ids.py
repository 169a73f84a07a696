"""The id -1 names no row of an embedding."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from support.networks import batch_of, buffers, gradients_of, machine_of, output_of


def embedding(**options):
    return h.embedding_layer(h.data_layer("word", 4), size=2, param_attr=h.ParamAttr(**options))


@pytest.mark.parametrize("ids", [[2, -1, 0, -1, 2], [-1, -1]])
@pytest.mark.parametrize("sparse_update", [False, True])
def test_it_gives_a_zero_row_and_no_gradient(device, ids, sparse_update):
    machine = machine_of(embedding)
    table = np.vstack([buffers(machine)[0].reshape(4, 2), [0, 0]])
    np.testing.assert_array_equal(output_of(machine, batch_of(ids)), table[ids])

    machine = machine_of(lambda: h.sum_cost(embedding(sparse_update=sparse_update)))
    [gradient] = gradients_of(machine, batch_of(ids))
    assert gradient.reshape(4, 2)[:, 0].tolist() == [ids.count(row) for row in range(4)]


@pytest.mark.parametrize("wrong", [-2, 4])
def test_other_ids_outside_the_table_are_refused(wrong):
    with pytest.raises(ValueError, match=f"'word' has id {wrong} in row 1"):
        output_of(machine_of(embedding), batch_of([-1, wrong]))
