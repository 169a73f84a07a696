"""Replays what PaddlePaddle 0.11.0 did with the same configs, parameters and batches."""

import json
from pathlib import Path

import pytest

from recordings import replay

CASES = sorted(Path(replay.__file__).with_name("cases").glob("*/*.json"))


def test_every_recording_is_found():
    assert len(CASES) == 186


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_recording(device, path):
    assert replay.check(json.loads(path.read_text())) is None
