"""Matrix products on a GPU, from the vendor's library and from the built-in kernel."""

import itertools

import numpy as np
import pytest

from paddle_compat import flags
from paddle_compat.devices import get_device
from support.back_ends import require_double, skip_or_fail


def forget_blas(gpu, monkeypatch):
    """Make the device look for its library again, for the length of a test."""
    for name in ("_blas", "_blas_gemm"):
        monkeypatch.setitem(vars(gpu), name, None)
        del vars(gpu)[name]


@pytest.fixture(params=["blas", "built-in"])
def gemm_device(request, gpu, monkeypatch):
    if request.param == "built-in":
        monkeypatch.setitem(vars(gpu), "_blas_gemm", gpu._tiled_gemm)
    elif reason := gpu.why_no_blas():
        skip_or_fail(f"{gpu.kind}-blas", reason)
    return gpu


def window(device, values):
    """The values as part of a larger matrix of NaN, so with an offset and a stride."""
    rows, cols = values.shape
    whole = device.from_host(np.pad(values, [(1, 1), (2, 1)], constant_values=np.nan))
    return whole, whole.row_slice(1, rows + 1).col_slice(2, cols + 2)


@pytest.mark.parametrize(
    ("m", "n", "k"), [(1, 1, 1), (5, 3, 7), (70, 65, 33), (2, 3, 0), (0, 3, 2)]
)
def test_product_agrees_with_numpy(gemm_device, m, n, k):
    random = np.random.default_rng(m)
    a, b, before = (random.integers(-4, 5, shape) * 1.0 for shape in [(m, k), (k, n), (m, n)])
    for trans_a, trans_b, beta in itertools.product([False, True], [False, True], [0.0, 0.5]):
        _, left = window(gemm_device, a.T if trans_a else a)
        _, right = window(gemm_device, b.T if trans_b else b)
        whole, out = window(gemm_device, before if beta else before * np.nan)
        gemm_device.gemm(left, right, out, trans_a, trans_b, 2.0, beta)
        expected = np.pad(2 * a @ b + beta * before, [(1, 1), (2, 1)], constant_values=np.nan)
        np.testing.assert_array_equal(whole.read(), expected)


def test_products_keep_full_precision(gemm_device):
    value = 1 + 2.0**-20  # TF32 would round this to 1.
    out = gemm_device.empty(64, 64)
    gemm_device.gemm(*map(gemm_device.from_host, [np.full((64, 64), value), np.eye(64)]), out)
    assert (out.read() == value).all()


def test_tf32_is_used_only_while_it_is_allowed(cuda):
    require_double()  # cuBLAS may also decide against it.
    value, out = cuda.from_host([[1 + 2.0**-20]]), cuda.empty(1, 1)
    one = cuda.from_host([[1.0]])
    plan = cuda.record(lambda: cuda.gemm(value, one, out))
    for multiply in (lambda: cuda.gemm(value, one, out), plan.replay):
        for allowed in (False, True, False):
            flags.initPaddle(f"--allow_tf32={allowed:d}")
            multiply()
            assert out.read()[0, 0] == (1 if allowed else 1 + 2.0**-20)


def test_a_missing_library_is_named_and_the_product_is_still_right(gpu, monkeypatch, tmp_path):
    variable = {"cuda": "PADDLE_COMPAT_CUBLAS", "opencl": "PADDLE_COMPAT_CLBLAST"}[gpu.kind]
    monkeypatch.setenv(variable, str(tmp_path / "missing.so"))
    forget_blas(gpu, monkeypatch)
    out = gpu.empty(1, 1)
    with pytest.warns(RuntimeWarning, match=f"built-in kernel: {variable}.*missing.so"):
        gpu.gemm(gpu.from_host([[2.0]]), gpu.from_host([[3.0]]), out)
    assert out.read()[0, 0] == 6


def test_wrong_operands_are_refused(gpu):
    with pytest.raises(ValueError, match="cannot multiply 2x3 by 2x3 into 2x3"):
        gpu.gemm(gpu.zeros(2, 3), gpu.zeros(2, 3), gpu.zeros(2, 3))
    with pytest.raises(TypeError, match="on cpu"):
        gpu.gemm(get_device("cpu").zeros(1, 1), gpu.zeros(1, 1), gpu.zeros(1, 1))
