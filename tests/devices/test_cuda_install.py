"""The choice of a binding, and the advice that fits a driver and a card."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from paddle_compat.devices.cuda.releases import EXTRAS, Card, advice
from support.back_ends import require_binding, require_double

NO_PYCUDA = "sys.modules['pycuda'] = None"
NO_BINDING = "sys.modules.update({'pycuda': None, 'cuda.bindings': None})"


@pytest.mark.parametrize(
    ("capability", "driver_version", "words"),
    [
        (90, 13000, "`cuda13` extra"),
        (75, 14010, "`cuda13` extra"),
        (90, 12040, "`cuda12` extra: pip"),
        (70, 13000, "`cuda12` extra: pip"),
        (61, 13000, "`cuda12` extra: pip"),
        (61, 11080, "driver 525 or later"),
        (35, 12000, "from Pascal on"),
    ],
)
def test_the_advice_fits_the_driver_and_the_card(capability, driver_version, words):
    assert words in advice(Card("a card", 1, capability, driver_version).releases)


@pytest.mark.parametrize("release", EXTRAS)
def test_the_advice_names_the_packages_of_the_extra(release):
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text().splitlines()
    assert f"cuda{release} = {json.dumps(EXTRAS[release])}" in project


@pytest.fixture
def listing(cuda):
    """What `paddle-compat devices` says of CUDA, in a new process on the double."""
    require_double()

    def run(prepare="", **variables):
        code = f"import sys; sys.modules['pyopencl'] = None; {prepare}\n"
        code += "from paddle_compat import cli; sys.exit(cli.main(['devices']))"
        environment = os.environ | {"PADDLE_COMPAT_CUDA_BINDING": ""} | variables
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)

    return run


@pytest.mark.subprocess
def test_pycuda_is_the_first_choice_and_cuda_bindings_the_second(listing):
    require_binding("pycuda")
    require_binding("cuda")
    assert "ready, with PyCUDA, NVRTC" in listing()
    assert "ready, with cuda-bindings, NVRTC" in listing(NO_PYCUDA)


@pytest.mark.subprocess
def test_the_command_gives_the_extra_for_this_card(listing):
    text = listing(NO_BINDING, CUDA_DOUBLE_CAPABILITY="61", CUDA_DOUBLE_VERSION="13000")
    assert "CUDA driver double (CUDA 13.0, sm_61) needs a Python binding" in text
    assert 'the `cuda12` extra: pip install --upgrade "cuda-bindings==12.*"' in text


@pytest.mark.subprocess
def test_a_wrong_binding_is_named(listing):
    assert "CUDA_BINDING is 'cupy', but" in listing(PADDLE_COMPAT_CUDA_BINDING="cupy")
