"""What only the CPU has: its own maths, instruction sets, threads and ways to a BLAS."""

import itertools
import os

import numpy as np
import pytest

from paddle_compat import _compute
from paddle_compat.constants import PASS_TEST
from paddle_compat.devices import cpu
from paddle_compat.devices.cpu import CPU
from paddle_compat.nn.activations import ACTIVATIONS, KINDS
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.workspace import Lease


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def instruction_set(request):
    if CPU.limit_instruction_set(request.param_index) != request.param_index:
        pytest.skip(f"this CPU has no {request.param}")
    yield
    CPU.limit_instruction_set(2)


@pytest.fixture
def three_threads():
    CPU.use_threads(1)
    _compute.set_threads(3)
    yield
    _compute.set_threads(1)


def activate(name, values):
    tensor = CPU.from_host(np.asarray(values, "f4"))
    CPU.kernels.activate(1, tensor.size, tensor, tensor, KINDS[name])
    return tensor.read().ravel()


@pytest.mark.parametrize(
    ("name", "formula", "values"),
    [
        ("exponential", np.exp, np.linspace(-87, 88.7, 20001)),
        ("log", np.log, np.r_[np.geomspace(1e-37, 1e38, 20001), np.linspace(0.5, 2, 2001)]),
        ("tanh", np.tanh, np.r_[np.linspace(-12, 12, 20001), np.geomspace(1e-30, 1, 2001)]),
        ("softrelu", lambda x: np.log1p(np.exp(x)), np.linspace(-40, 40, 20001)),
    ],
)
def test_vector_maths_is_good_to_a_few_last_places(instruction_set, name, formula, values):
    values = values.astype("f4")
    np.testing.assert_allclose(activate(name, values), formula(values.astype("f8")), rtol=4e-7)


def test_vector_maths_at_the_ends_of_its_range(instruction_set):
    inf, nan = np.inf, np.nan
    values = [-inf, -200, 0, 200, inf, nan] * 6
    np.testing.assert_array_equal(activate("exponential", values), [0, 0, 1, inf, inf, nan] * 6)
    np.testing.assert_array_equal(activate("tanh", values), [-1, -1, 0, 1, 1, nan] * 6)
    np.testing.assert_array_equal(activate("log", [-1, 0, inf, nan] * 9), [nan, -inf, inf, nan] * 9)


@pytest.mark.parametrize("cols", [1, 5, 12, 16, 21, 530])
@pytest.mark.parametrize("offset", [-200, 0, 200])
def test_softmax_far_from_zero(instruction_set, cols, offset):
    scores = (np.random.default_rng(0).normal(size=(19, cols)) + offset).astype("f4")
    signal = Signal(CPU.from_host(scores))
    ACTIVATIONS["softmax"].forward(Run(Lease([], CPU), PASS_TEST), signal)
    powers = np.exp(scores.astype("f8") - offset)
    np.testing.assert_allclose(signal.value.read(), powers / powers.sum(1, keepdims=True), 1e-5)


@pytest.mark.parametrize("shape", [(1, 70001), (3, 9001), (301, 67), (20001, 1)])
def test_threads_leave_every_sum_in_its_order(instruction_set, three_threads, shape):
    values = CPU.from_host(np.random.default_rng(0).normal(size=shape))

    def results():
        doubled, rows, columns = CPU.empty(*shape), CPU.empty(shape[0], 1), CPU.zeros(1, shape[1])
        CPU.kernels.scale_and_shift(*shape, doubled, values, 2.0, 0.0)
        CPU.kernels.sum_rows(*shape, rows, doubled)
        CPU.kernels.sum_columns(*shape, columns, doubled)
        return np.r_[rows.read().ravel(), columns.read().ravel()]

    threaded = results()
    _compute.set_threads(1)
    np.testing.assert_array_equal(threaded, results())
    exact = 2 * values.read().astype("f8")
    np.testing.assert_allclose(threaded, np.r_[exact.sum(1), exact.sum(0)], 1e-5, 1e-4)


@pytest.mark.parametrize("gemm", [CPU.gemm, cpu._numpy_gemm], ids=["blas", "numpy"])
@pytest.mark.parametrize("sizes", [(150, 70, 90), (70, 150, 90), (3, 4, 0)])
def test_products_split_over_threads(three_threads, gemm, sizes):
    m, n, k = sizes
    random = np.random.default_rng(0)
    a, b, c = (random.normal(size=shape) for shape in [(m, k), (k, n), (m, n)])

    def with_gaps(values):
        return CPU.from_host(np.pad(values, [(0, 0), (2, 1)])).col_slice(2, 2 + values.shape[1])

    for trans_a, trans_b in itertools.product([False, True], repeat=2):
        left, right = with_gaps(a.T if trans_a else a), with_gaps(b.T if trans_b else b)
        out = with_gaps(c)
        gemm(left, right, out, trans_a, trans_b, 2.0, 0.5)
        np.testing.assert_allclose(cpu.host_view(out), 2 * a @ b + 0.5 * c, 1e-4, 1e-4)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_forked_child_gets_threads_of_its_own(three_threads):
    values = CPU.zeros(1, 100_000)
    CPU.kernels.fill(1, values.size, values, 1.0)
    if (child := os.fork()) == 0:
        CPU.kernels.fill(1, values.size, values, 2.0)
        os._exit(int(values.read().min()))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_a_launch_with_wrong_arguments_is_refused():
    floats, ints = CPU.zeros(2, 2), CPU.from_host([1, 2])
    with pytest.raises(TypeError, match="fill takes 4 arguments, got 3"):
        CPU.kernels.fill(2, 2, floats)
    with pytest.raises(TypeError, match="expected a float32 tensor"):
        CPU.kernels.fill(2, 1, ints, 0.0)
    with pytest.raises(ValueError, match="cannot multiply 2x2 by 1x2"):
        CPU.gemm(floats, floats.row_slice(0, 1), floats)


def check_products(random, m, n, k):
    a, b, c = (random.normal(size=shape) for shape in [(m, k), (k, n), (m, n + 3)])
    a /= 1 + k // 500  # Sums of this size are what the tolerance is made for.
    for trans_a, trans_b, beta in itertools.product([False, True], [False, True], [0.0, 1.0]):
        left, right = CPU.from_host(a.T if trans_a else a), CPU.from_host(b.T if trans_b else b)
        out, expected = CPU.from_host(c), c.copy()
        CPU.gemm(left, right, out.col_slice(1, n + 1), trans_a, trans_b, 1.0, beta)
        expected[:, 1 : n + 1] = a @ b + beta * c[:, 1 : n + 1]
        np.testing.assert_allclose(out.read(), expected, 1e-4, 1e-4)


@pytest.mark.parametrize("seed", range(30))
def test_products_of_random_shapes(instruction_set, seed):
    random = np.random.default_rng(seed)
    m, n, k = (int(random.integers(1, random.choice([4, 30, 140, 420]))) for _ in range(3))
    check_products(random, m, n, k)


@pytest.mark.parametrize("n", [1, 3, 4, 20, 28, 33, 52, 100])
def test_products_whose_last_columns_fill_no_vector(instruction_set, n):
    check_products(
        np.random.default_rng(n), m=2500 if n == 3 else 37, n=n, k=2500 if n == 4 else 70
    )
