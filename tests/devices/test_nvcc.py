"""The real nvcc on every kernel, and the cache of what it has compiled."""

import pytest

from paddle_compat.devices import tiled_gemm
from paddle_compat.devices.cuda import compiler
from paddle_compat.devices.gpu_source import entry_name, program_source
from paddle_compat.devices.kernel_source import kernel_specs
from paddle_compat.errors import DeviceError
from support import cuda_double
from support.back_ends import skip_or_fail

pytestmark = pytest.mark.subprocess


@pytest.fixture
def nvcc():
    toolkit = cuda_double.toolkit()
    if not toolkit or not (toolkit / "bin" / "nvcc").exists():
        skip_or_fail("nvcc", "the CUDA toolkit was not found")
    return str(toolkit / "bin" / "nvcc")


@pytest.mark.parametrize("file", sorted({spec.file for spec in kernel_specs().values()}))
def test_every_kernel_compiles_for_sm_90(nvcc, file):
    image = compiler.compile_cubin(nvcc, program_source(file), "sm_90")
    for spec in kernel_specs().values():
        assert spec.file != file or f".text.{entry_name(spec)}\0".encode() in image


def test_the_built_in_product_compiles_for_sm_90(nvcc):
    assert b".text.tiled_gemm\0" in compiler.compile_cubin(nvcc, tiled_gemm.source(), "sm_90")


def test_a_card_that_nvcc_does_not_know_is_named(nvcc):
    with pytest.raises(DeviceError, match=r"(?s)failed.*sm_999"):
        compiler.compile_cubin(nvcc, "", "sm_999")


@pytest.fixture
def count_compilations(tmp_path, monkeypatch):
    """Puts in place an nvcc whose image is its source."""
    calls, script = tmp_path / "calls", tmp_path / "nvcc"
    script.write_text(f'#!/bin/sh\n[ "$1" = --version ] || tee -a {calls} <kernel.cu >kernel.cubin')
    script.chmod(0o755)
    monkeypatch.setenv("PADDLE_COMPAT_NVCC", str(script))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: len(calls.read_text().splitlines())


def test_a_source_is_compiled_once_for_each_architecture(count_compilations):
    requests = [("a\n", "sm_90"), ("b\n", "sm_90"), ("a\n", "sm_80")]
    for source, architecture in requests * 2:
        assert compiler.cubin(source, architecture) == source.encode()
    assert count_compilations() == 3


def test_a_damaged_cache_entry_is_compiled_again(count_compilations, tmp_path):
    compiler.cubin("kernel\n", "sm_90")
    (entry,) = tmp_path.rglob("*.cubin")
    entry.write_bytes(entry.read_bytes()[:-2])
    assert compiler.cubin("kernel\n", "sm_90") == b"kernel\n"
    assert count_compilations() == 2


def test_a_cache_that_cannot_be_written_is_no_error(count_compilations, tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    assert compiler.cubin("kernel\n", "sm_90") == b"kernel\n"


def test_a_missing_nvcc_is_named(monkeypatch):
    monkeypatch.setenv("PADDLE_COMPAT_NVCC", "/nowhere/nvcc")
    with pytest.raises(DeviceError, match=r"/nowhere/nvcc.*install the CUDA toolkit"):
        compiler.cubin("", "sm_90")
