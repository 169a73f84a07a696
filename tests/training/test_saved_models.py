"""The parameter tar, the state file and atomic saves, also with damaged input."""

import errno
import gzip
import io
import os
import random
import struct
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from paddle_compat.base import atomic
from paddle_compat.config import messages
from paddle_compat.errors import UnsupportError
from paddle_compat.nn import parameter_file
from paddle_compat.training.saving import pass_folders, state_file
from paddle_compat.training.saving.parameter_tar import read_tar, write_tar

FORMATS = Path(__file__).parent / "formats"
FUZZ = int(os.environ.get("PADDLE_COMPAT_FUZZ", "300"))
VALUES = {"w": np.arange(6, dtype=np.float32) / 4, "layer/b": np.float32([-1, 2])}


def config_of(name, size):
    return messages.ParameterConfig(name=name, size=size, dims=[1, size])


def tar_bytes():
    stream = io.BytesIO()
    write_tar(stream, [(config_of(name, array.size), array) for name, array in VALUES.items()])
    return stream.getvalue()


def tar_of(members):
    """With no end marker, as the legacy library wrote it."""
    stream = io.BytesIO()
    archive = tarfile.TarFile(fileobj=stream, mode="w")
    for name, data in members.items():
        header = tarfile.TarInfo(name)
        header.size = len(data)
        archive.addfile(header, io.BytesIO(data))
    return io.BytesIO(stream.getvalue())


def good_members(name="w"):
    return {
        name: parameter_file.encode(VALUES["w"]),
        f"{name}.protobuf": config_of(name, 6).SerializeToString(),
    }


def listed(parameters):
    return {name: values.tolist() for name, (_, values) in parameters.items()}


def test_the_tar_has_the_legacy_layout():
    with tarfile.open(fileobj=io.BytesIO(tar_bytes()), mode="r:") as archive:
        assert archive.getnames() == ["w", "w.protobuf", "layer/b", "layer/b.protobuf"]
        assert archive.extractfile("layer/b").read() == struct.pack("<iIQff", 0, 4, 2, -1, 2)
        stored = messages.ParameterConfig.FromString(archive.extractfile("w.protobuf").read())
    assert stored == config_of("w", 6)


def test_tars_are_read_from_files_streams_and_gzip(tmp_path):
    packed = tmp_path / "model.tar.gz"
    packed.write_bytes(gzip.compress(tar_bytes()))
    with gzip.open(packed) as unpacking:
        for source in (FORMATS / "model.tar", io.BytesIO(tar_bytes()), packed, unpacking):
            assert listed(read_tar(source)) == {k: v.tolist() for k, v in VALUES.items()}


def test_a_repacked_tar_with_stray_files_is_read():
    members = {f"./{name}": data for name, data in reversed(good_members().items())}
    members |= {"README": b"hello", "._w.protobuf": b"\0\5\x16\7"}
    assert listed(read_tar(tar_of(members))) == {"w": VALUES["w"].tolist()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": None}, "lacks the 6 values of 'w'"),
        ({"w.protobuf": None}, r"lacks 'w\.protobuf'"),
        ({"w": parameter_file.encode(np.zeros(5))}, "'w'.* holds 5 values.* has 6"),
        ({"w": parameter_file.encode(np.zeros(6))[:-8]}, "'w'.* holds 4 values, expected 6"),
        ({"w.protobuf": b"\xff\xff"}, r"'w\.protobuf'.*ParameterConfig"),
        ({"w.protobuf": b"\n\1\xff\x10\6"}, "not UTF-8"),
        ({"w": None, "w.protobuf": None, "notes": b"text"}, "no parameters"),
        (good_members("../outside"), r"'\.\./outside'"),
        (good_members("/absolute"), "'/absolute'"),
    ],
)
def test_a_wrong_tar_is_refused(change, message):
    members = {name: data for name, data in (good_members() | change).items() if data}
    with pytest.raises(ValueError, match=message):
        read_tar(tar_of(members))


def test_a_cut_tar_is_never_taken_for_a_smaller_model():
    data = tar_bytes()
    with pytest.raises(ValueError, match=r"'w'.*truncated: it holds 2 values, expected 6"):
        read_tar(io.BytesIO(data[: 512 + 16 + 8]))
    for damaged in (data[: 2048 + 100], data[:2048] + b"?" + data[2049:], b"", b"<html>"):
        with pytest.raises(ValueError, match="damaged"):
            read_tar(io.BytesIO(damaged))


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.XHDTYPE, b"?"])
def test_a_member_that_claims_an_exabyte_is_refused_at_once(kind):
    header = tarfile.TarInfo("README")
    header.size, header.type = 2**60, kind
    with pytest.raises(ValueError, match=r"truncated|damaged"):
        read_tar(io.BytesIO(header.tobuf(tarfile.GNU_FORMAT) + b"x" * 512))


def mutations(data, seed, count):
    draw = random.Random(seed)
    busy = [i for i, byte in enumerate(data) if byte]
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(draw.randint(1, 3)):
            at = draw.choice(busy)
            patch = draw.choice([draw.randbytes(1), b"\xff" * 4, b"7" * 8, b"\0", b"-"])
            changed[at : at + len(patch)] = patch
        yield bytes(changed[: draw.randrange(len(data))] if draw.random() < 0.2 else changed)


def with_good_checksums(data):
    """So that a damaged tar header gets past its checksum."""
    fixed = bytearray(data)
    for at in range(0, min(len(data) - 511, 4096), 1024):
        fixed[at + 148 : at + 156] = b" " * 8
        fixed[at + 148 : at + 155] = b"%06o\0" % sum(fixed[at : at + 512])
    return bytes(fixed)


def count_refusals(read, inputs):
    refused = 0
    tracemalloc.start()
    try:
        for data in inputs:
            try:
                read(data)
            except (ValueError, UnsupportError):
                refused += 1
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()
    return refused


def test_fuzzed_tars_are_read_or_refused():
    def read(data):
        for config, values in read_tar(io.BytesIO(data)).values():
            assert values.size == config.size

    inputs = [*map(with_good_checksums, mutations(tar_bytes(), 1, FUZZ))]
    inputs += mutations(gzip.compress(tar_bytes(), mtime=0), 2, FUZZ // 5)
    assert FUZZ / 2 < count_refusals(read, inputs) < len(inputs)


def test_fuzzed_parameter_files_are_read_or_refused():
    def read(data):
        assert parameter_file.decode(io.BytesIO(data), "fuzz").nbytes == len(data) - 16

    assert 0 < count_refusals(read, mutations(parameter_file.encode(VALUES["w"]), 3, FUZZ)) < FUZZ


def state_bytes(state):
    stream = io.BytesIO()
    state_file.write_state(stream, state)
    return stream.getvalue()


def test_a_fuzzed_state_is_read_unchanged_or_refused(tmp_path):
    def read(data):
        (tmp_path / "state").write_bytes(data)
        state = state_file.read_state(tmp_path / "state")
        assert (state["steps"], state["sums"].tolist()) == (3, [[0, 1, 2], [3, 4, 5]])

    data = state_bytes({"steps": 3, "sums": np.arange(6).reshape(2, 3)})
    read(data)
    assert count_refusals(read, mutations(data, 4, FUZZ)) > FUZZ / 2


def test_a_state_of_a_later_version_or_with_packed_parts_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "state"
    with monkeypatch.context() as patch:
        patch.setattr(state_file, "VERSION", 3)
        path.write_bytes(state_bytes({}))
    with pytest.raises(ValueError, match=r"version 3.*version 2"):
        state_file.read_state(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("state.json", " " * 10**6)
    with pytest.raises(ValueError, match="compressed"):
        state_file.read_state(path)


@pytest.mark.parametrize("name", ["../up", "/root", "done", "config.py", "./w"])
def test_a_parameter_name_cannot_escape_or_take_another_files_place(name):
    with pytest.raises(ValueError, match=name):
        pass_folders.check_names(["w", name], ["config.py"])


def save(folder, number):
    pass_folders.write_folder(str(folder), {"a/w": np.float32([number])}, {}, {})


def saved_number(folder):
    assert pass_folders.is_complete(folder)
    return parameter_file.read(folder / "a/w")[0]


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_save_replaces_the_model_and_keeps_other_files(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(atomic, "_exchange", lambda first, second: False)
    save(tmp_path / "pass", 1)
    (tmp_path / "pass/notes").write_text("mine")
    save(tmp_path / "pass", 2)
    assert (saved_number(tmp_path / "pass"), (tmp_path / "pass/notes").read_text()) == (2, "mine")
    assert os.listdir(tmp_path) == ["pass"]


def test_a_full_disk_leaves_the_earlier_model(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    save(tmp_path / "pass", 1)
    (tmp_path / "model.tar").write_bytes(tar_bytes())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"cannot save .*pass: No space"):
        save(tmp_path / "pass", 2)
    with pytest.raises(OSError, match=r"cannot save .*model\.tar: No space"):
        write_tar(tmp_path / "model.tar", [])
    assert saved_number(tmp_path / "pass") == 1
    assert (tmp_path / "model.tar").read_bytes() == tar_bytes()
    assert sorted(os.listdir(tmp_path)) == ["model.tar", "pass"]


@pytest.mark.subprocess
def test_a_kill_leaves_the_earlier_model_and_the_next_save_tidies_up(tmp_path):
    save(tmp_path / "pass", 1)
    program = (
        "import os, numpy\n"
        "from paddle_compat.training.saving import pass_folders\n"
        "pass_folders.write_state = lambda *_: os.kill(os.getpid(), 9)\n"
        "pass_folders.write_folder('pass', {'a/w': numpy.float32([2])}, {}, {})\n"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    assert (saved_number(tmp_path / "pass"), len(os.listdir(tmp_path))) == (1, 2)
    save(tmp_path / "pass", 3)
    assert (saved_number(tmp_path / "pass"), os.listdir(tmp_path)) == (3, ["pass"])
