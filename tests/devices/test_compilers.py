"""The real NVRTC and nvcc on every kernel, the choice between them, and the cache."""

import pytest

from paddle_compat.devices import tiled_gemm
from paddle_compat.devices.cuda import compiler, nvrtc
from paddle_compat.devices.gpu_source import entry_name, indirect_source, program_source
from paddle_compat.devices.kernel_source import kernel_specs
from paddle_compat.errors import DeviceError
from support import cuda_double
from support.back_ends import skip_or_fail

pytestmark = [pytest.mark.subprocess, pytest.mark.unsanitized]

FILES = sorted({spec.file for spec in kernel_specs().values()})


@pytest.fixture(autouse=True)
def _without_the_doubles(monkeypatch):
    monkeypatch.delenv("PADDLE_COMPAT_NVRTC", raising=False)
    monkeypatch.delenv("PADDLE_COMPAT_NVCC", raising=False)


@pytest.fixture
def nvcc():
    toolkit = cuda_double.toolkit()
    if not toolkit or not (toolkit / "bin" / "nvcc").exists():
        skip_or_fail("nvcc", "the CUDA toolkit was not found")
    return compiler.Nvcc(str(toolkit / "bin" / "nvcc"), releases=[12])


def real_nvrtc(release):
    return next(nvrtc.installed([release]), None) or skip_or_fail(
        f"nvrtc{release}", "it is not installed"
    )


def assert_compiles(tool, file, architecture):
    image = tool.compile(program_source(file), architecture)
    assert image.startswith(b"\x7fELF")
    for spec in kernel_specs().values():
        assert spec.file != file or f".text.{entry_name(spec)}\0".encode() in image


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize(("release", "architecture"), [(13, "sm_90"), (12, "sm_61")])
def test_every_kernel_compiles_with_nvrtc(release, architecture, file):
    assert_compiles(real_nvrtc(release), file, architecture)


@pytest.mark.parametrize(
    "file",
    [pytest.param(file, marks=[] if file == "crf.h" else pytest.mark.heavy) for file in FILES],
)
def test_every_kernel_compiles_with_nvcc(nvcc, file):
    assert_compiles(nvcc, file, "sm_90")


def test_the_built_in_product_compiles():
    assert b".text.tiled_gemm\0" in real_nvrtc(13).compile(tiled_gemm.source(), "sm_90")


def test_a_kernel_that_reads_its_numbers_from_memory_compiles():
    spec = kernel_specs()["drop_out"]
    source = indirect_source(spec, range(5, 4 + len(spec.parameters)))
    assert b".text.launch_drop_out\0" in real_nvrtc(13).compile(source, "sm_90")


def test_an_error_of_nvrtc_has_its_log():
    with pytest.raises(DeviceError, match=r"(?s)NVRTC 13.* failed for sm_90.*nonsense"):
        real_nvrtc(13).compile("nonsense x;", "sm_90")


@pytest.mark.parametrize(("architecture", "release"), [("sm_90", 13), ("sm_70", 12), ("sm_60", 12)])
def test_the_newest_nvrtc_that_knows_the_card_is_chosen(architecture, release):
    real_nvrtc(release)
    assert compiler.find_compiler(architecture).name.startswith(f"NVRTC {release}.")


def test_an_nvrtc_that_is_too_new_for_the_driver_is_passed_over():
    real_nvrtc(12)
    assert compiler.find_compiler("sm_90", releases=[12]).name.startswith("NVRTC 12.")


def test_nvcc_stands_in_for_nvrtc(nvcc, monkeypatch):
    monkeypatch.setattr(nvrtc, "installed", lambda releases: [])
    monkeypatch.setenv("CUDA_HOME", str(cuda_double.toolkit()))
    assert compiler.find_compiler("sm_90").name == "nvcc"


def test_with_no_compiler_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(nvrtc, "installed", lambda releases: [])
    monkeypatch.setattr(compiler.shutil, "which", lambda name: None)
    with pytest.raises(DeviceError, match=r"NVRTC.*not found.*no nvcc.*`cuda12` extra: pip"):
        compiler.find_compiler("sm_61", releases=[12, 11])


def test_a_card_that_nvcc_does_not_know_is_named(nvcc):
    with pytest.raises(DeviceError, match=r"(?s)failed.*sm_999.*`cuda12` extra"):
        nvcc.compile("", "sm_999")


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
