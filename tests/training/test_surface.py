import json
from pathlib import Path

import pytest

import py_paddle
from paddle_compat import swig_paddle as api

SURFACE = json.loads((Path(__file__).parents[1] / "recordings" / "surface.json").read_text())


@pytest.mark.parametrize("name", SURFACE["classes"])
def test_class_has_every_legacy_member(name):
    assert [
        member for member in SURFACE["classes"][name] if not hasattr(getattr(api, name), member)
    ] == []


def test_constants_have_their_legacy_values():
    assert {name: getattr(api, name) for name in SURFACE["constants"]} == SURFACE["constants"]


def test_the_public_names_are_exactly_the_legacy_ones():
    assert sorted(api.__all__) == sorted(
        [*SURFACE["classes"], *SURFACE["constants"], *SURFACE["functions"]]
    )
    assert all(callable(getattr(api, name)) for name in SURFACE["functions"])


def test_py_paddle_has_its_names():
    assert [name for name in SURFACE["py_paddle"] if not hasattr(py_paddle, name)] == []
    assert py_paddle.swig_paddle is api


def test_algorithm_names():
    assert api.TrainAlgorithm.isValid(api.TrainAlgorithm.AsyncSGD)
    assert not api.TrainAlgorithm.isValid("newton")
