"""PyTorch and JAX take the host copies of CUDA batches. `test_card.py` shares the card's memory."""

import numpy as np
import pytest

from paddle_compat import Feeder, Matrix, dense_vector


@pytest.mark.heavy
@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_a_batch_goes_to_the_other_library_and_back(cuda, monkeypatch, library):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    other = pytest.importorskip(library)
    samples = [([i, i + 1],) for i in range(4)]
    batch, _ = Feeder(samples, [dense_vector(2)], batch_size=4, device="cuda").next_batch()
    doubled = other.from_dlpack(batch[0].to("cpu")) * 2
    # A copy, because JAX's arrays are read-only.
    back = Matrix.from_array(np.from_dlpack(doubled).copy()).to("cuda")
    assert back.device == cuda.name
    np.testing.assert_array_equal(back.copyToNumpyMat(), 2 * np.array(samples)[:, 0])
