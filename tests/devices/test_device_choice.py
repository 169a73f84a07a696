"""Which device a name means, and what is said when there is none."""

import subprocess
import sys

import pytest

from paddle_compat import cli, devices, flags
from paddle_compat.devices import back_end, get_device
from paddle_compat.devices.discovery import DeviceInfo
from paddle_compat.errors import DeviceError
from support.back_ends import require_double


def test_every_name_of_a_device_gives_one_object(gpu):
    assert all(get_device(name) is gpu for name in (None, "gpu", gpu.kind, gpu.name, gpu))
    flags.setUseGpu(False)
    assert get_device(None) is get_device("cpu")


@pytest.mark.parametrize("name", ["", "CUDA", "cuda:", "cuda:-1", "cuda:0:1", "cpu:0", "tpu"])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(ValueError, match="unknown device"):
        get_device(name)


def test_a_wrong_gpu_id_names_the_right_ones(gpu):
    with pytest.raises(DeviceError, match=rf"no device {gpu.kind}:99;.*can be 0 \("):
        flags.initPaddle("--use_gpu=1", "--gpu_id=99")
    assert get_device(None) is gpu


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("PADDLE_COMPAT_DEVICE", "tpu")
    with pytest.raises(DeviceError, match="PADDLE_COMPAT_DEVICE is 'tpu'"):
        get_device("gpu")


def test_opencl_on_a_processor_is_never_taken_for_a_gpu(no_gpu, monkeypatch):
    processor = DeviceInfo("Some CPU", 1, "PoCL", is_card=False)
    monkeypatch.setattr(back_end("opencl"), "devices", lambda: [processor])
    with pytest.raises(DeviceError, match=r"(?s)cuda: there is no.*Some CPU is not a GPU"):
        get_device("gpu")


def test_a_second_card_has_its_own_memory_and_kernels(cuda):
    require_double()
    with flags.overridden(gpu_id=1):
        second = get_device(None)
    assert second.name == "cuda:1"
    there = cuda.from_host([[2.0]]).clone(second)
    second.kernels.add_scaled(1, 1, there, there, 1.0)
    square = second.empty(1, 1)
    second.gemm(there, there, square)
    assert square.clone(cuda).read()[0, 0] == 16


@pytest.mark.parametrize("variable", ["MPI_LOCALRANKID", "SLURM_LOCALID"])
@pytest.mark.parametrize(("rank", "gpu_id", "index"), [(1, 0, 1), (2, 0, 0), (1, 1, 0)])
def test_ranks_on_one_machine_take_cards_in_turn(cuda, monkeypatch, variable, rank, gpu_id, index):
    require_double()
    monkeypatch.setattr(devices, "_resolved", {})
    monkeypatch.setenv(variable, str(rank))
    with flags.overridden(gpu_id=gpu_id):
        assert (get_device("gpu").index, get_device("cuda:0").index) == (index, 0)


def test_the_command_lists_what_works(gpu, capsys):
    assert cli.main(["devices"]) == 0
    lines = capsys.readouterr().out.splitlines()
    (at,) = [i for i, line in enumerate(lines) if line.startswith(gpu.name)]
    assert back_end(gpu.kind).devices()[0].model in lines[at]
    assert lines[at + 1].split()[0] == "ready,"
    assert lines[-1] == f"--use_gpu=1 means {gpu.name}"


def list_devices(prepare=""):
    code = f"import sys; {prepare}\nfrom paddle_compat import cli; sys.exit(cli.main(['devices']))"
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.subprocess
def test_the_command_says_which_package_is_missing(no_gpu):
    listing = list_devices("sys.modules.update(pycuda=None, pyopencl=None)")
    assert "pip install pycuda" in listing
    assert "pip install pyopencl" in listing
    assert "--use_gpu=1 would fail" in listing


@pytest.mark.subprocess
def test_the_command_says_that_a_driver_has_no_device(gpu, no_gpu):
    advice = {"cuda": "CUDA_VISIBLE_DEVICES", "opencl": "install the OpenCL driver"}
    assert advice[gpu.kind] in list_devices()


@pytest.mark.subprocess
def test_the_command_says_that_the_cuda_driver_is_missing():
    require_double()  # which is on no other process's library path
    assert "install NVIDIA's driver" in list_devices()
