"""What only a real NVIDIA card can show. The kit runs these, and fails without one."""

import importlib
import time

import numpy as np
import pytest

from paddle_compat import Feeder, array, dense_vector, flags, integer_value
from paddle_compat._native import Matrix
from paddle_compat.devices.slots import matrix_of, tensor_of
from support.back_ends import require_card, skip_or_fail

SIDE = 4096


@pytest.fixture
def card():
    return require_card()


def other_library(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        skip_or_fail(name, str(error))


@pytest.fixture
def torch(card):
    torch = other_library("torch")
    if not torch.cuda.is_available():
        skip_or_fail("torch-cuda", "this PyTorch cannot use CUDA")
    return torch


def slowly_computed(card, value):
    """A matrix that is NaN until tens of milliseconds of queued products have run."""
    ones, out = card.empty(SIDE, SIDE), card.empty(SIDE, SIDE)
    card.kernels.fill(SIDE, SIDE, ones, 1.0)
    card.kernels.fill(SIDE, SIDE, out, np.nan)
    for _ in range(10):
        card.gemm(ones, ones, out, alpha=0.5, beta=1.0)
    card.gemm(ones, ones, out, alpha=value / SIDE)
    return matrix_of(out)


@pytest.mark.parametrize("own_stream", [False, True])
@pytest.mark.parametrize("protocol", ["from_dlpack", "as_tensor"])
def test_torch_sees_the_result_of_queued_work(card, torch, protocol, own_stream):
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        ours = slowly_computed(card, 3.0)
        by_dlpack = protocol == "from_dlpack"
        theirs = torch.from_dlpack(ours) if by_dlpack else torch.as_tensor(ours, device="cuda")
        assert theirs.data_ptr() == ours._storage.handle
        assert (theirs == 3).all().item()


@pytest.mark.parametrize("own_stream", [False, True])
def test_we_see_the_result_of_work_that_torch_has_queued(card, torch, own_stream):
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        theirs = torch.ones(SIDE, SIDE, device="cuda")
        for _ in range(10):
            theirs = theirs @ theirs / SIDE
        theirs += 1
        ours = Matrix.from_array(theirs)
    assert tensor_of(ours).handle == theirs.data_ptr()
    assert (ours.copyToNumpyMat() == 2).all()


@pytest.mark.parametrize("prefetch", [0, 2])
@pytest.mark.parametrize("own_stream", [False, True])
def test_batches_that_torch_has_dropped_are_not_overwritten(torch, own_stream, prefetch):
    samples = [(np.full(1000, i, np.float32), i) for i in range(200)]
    types = [dense_vector(1000), integer_value(200)]
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        delay, seen = torch.ones(SIDE, SIDE, device="cuda"), []
        for batch in Feeder(samples, types, batch_size=4, device="cuda", prefetch=prefetch):
            values, labels = map(torch.from_dlpack, batch)
            delay @ delay
            seen.append(values.mean(1) + labels)
        np.testing.assert_allclose(torch.cat(seen).cpu(), 2 * np.arange(200), atol=0.01)


def test_cupy_shares_memory_both_ways(card):
    cupy = other_library("cupy")
    for convert in (cupy.from_dlpack, cupy.asarray):
        with cupy.cuda.Stream(non_blocking=True):
            theirs = convert(slowly_computed(card, 3.0))
            theirs += 1
            ours = Matrix.from_array(theirs)
            assert tensor_of(ours).handle == theirs.data.ptr
            assert (ours.copyToNumpyMat() == 4).all()


def test_jax_sees_the_result_of_queued_work(card, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = other_library("jax")
    if jax.default_backend() != "gpu":
        skip_or_fail("jax-cuda", "this JAX cannot use CUDA")
    theirs = jax.numpy.from_dlpack(slowly_computed(card, 3.0))
    assert theirs.device.platform == "gpu"
    assert (np.asarray(theirs + 1) == 4).all()


def test_a_prefetching_feeder_leaves_a_capture_of_torch_alone(torch):
    def slow_rows():
        while True:
            time.sleep(0.02)
            yield (np.ones(1000, np.float32),)

    total, graph = torch.zeros(1, 1000, device="cuda"), torch.cuda.CUDAGraph()
    with Feeder(slow_rows, [dense_vector(1000)], 1, device="cuda", prefetch=8) as feeder:
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                torch.from_dlpack(feeder.next_batch()[0][0]).sum()
        with torch.cuda.graph(graph):
            total += 1
            time.sleep(0.2)  # The feeder's thread refills its queue meanwhile.
        graph.replay()
        total += torch.from_dlpack(feeder.next_batch()[0][0])
    assert (total == 2).all().item()


@pytest.mark.parametrize("map_batch", [None, lambda batch, rng: batch])
def test_plain_batches_on_the_card_equal_those_on_the_cpu(torch, map_batch):
    rows = [([n] * (n % 5), n / 3, n) for n in range(50)]
    types = [array((None,), "uint8", mask="mask"), array((), "bfloat16"), array((), "int64")]
    options = {"shuffle": True, "seed": 1, "prefetch": 2, "map_batch": map_batch, "output": "torch"}
    there, here = (list(Feeder(rows, types, 8, device=name, **options)) for name in ("cuda", "cpu"))
    assert all(part.is_cuda for batch in there for part in batch)
    torch.testing.assert_close(there, here, rtol=0, atol=0, check_device=False)


def test_tf32_is_close_to_full_precision(card):
    a, b = np.random.default_rng(0).normal(size=(2, 512, 512))
    out = card.empty(512, 512)
    with flags.overridden(allow_tf32=True):
        card.gemm(card.from_host(a), card.from_host(b), out)
    np.testing.assert_allclose(out.read(), a @ b, atol=0.2)


def test_an_upload_runs_beside_the_computation(card):
    def rows():
        while True:
            yield (np.ones(1000, np.float32),)

    driver = card.driver
    feeder = Feeder(rows, [dense_vector(1000)], batch_size=100, device="cuda")
    card.release_spare_memory()
    for _ in range(10):
        feeder.next_batch()
    computed = driver.call(driver.new_fence)
    card.synchronize()
    slow = [slowly_computed(card, 1.0) for _ in range(10)]
    driver.call(driver.record, computed, driver.compute)
    batch, _ = feeder.next_batch()
    driver.call(driver.copies.synchronize)
    assert not driver.call(driver.has_passed, computed)
    assert tensor_of(batch[0]).read()[0, 0] == slow[-1].get(0, 0) == 1
