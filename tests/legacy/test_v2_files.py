"""RecordIO files, and the output of a command, as readers."""

import gzip
import pickle
import struct
import subprocess
import zlib

import pytest

from paddle_compat.datasets import FormatError
from paddle_compat.legacy.v2.dataset import common
from paddle_compat.legacy.v2.reader import creator, pipe_reader


def test_converted_samples_are_read_back(tmp_path):
    common.convert(str(tmp_path), lambda: ((n, "é") for n in range(260)), 150, "part")
    first, second = (list(creator.recordio(f"{tmp_path}/part-0000{n}")()) for n in (0, 1))
    assert sorted(first) == [(n, "é") for n in range(151)] != first
    assert list(creator.recordio([f"{tmp_path}/part-*"])()) == first + second
    with pytest.raises(FileNotFoundError, match="no file matches"):
        list(creator.recordio(f"{tmp_path}/part-*,none")())


@pytest.mark.parametrize("compression", [1, 2], ids=["snappy", "gzip"])
def test_a_packed_chunk_is_read_and_any_damage_is_refused(tmp_path, compression):
    pack = pytest.importorskip("cramjam").snappy.compress if compression == 1 else gzip.compress
    record = pickle.dumps((1, 2), 0)
    body = bytes(pack((struct.pack("<I", len(record)) + record) * 2))
    content = struct.pack("<5I", 0x01020304, zlib.crc32(body), compression, len(body), 2) + body
    (tmp_path / "a").write_bytes(content)
    assert list(creator.recordio(str(tmp_path / "a"))()) == [(1, 2)] * 2
    for place in range(len(content)):
        (tmp_path / "a").write_bytes(content[:place] + b"\x55" + content[place + 1 :])
        if content[place] != 0x55:
            with pytest.raises(FormatError):
                list(creator.recordio(str(tmp_path / "a"))())


@pytest.mark.subprocess
def test_pipe_reader(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"10\n200\n3"))
    reader = pipe_reader(f"cat {tmp_path}/a.gz", lambda lines: map(int, lines), 2, "gzip")
    assert [list(reader()), list(reader())] == [[10, 200, 3]] * 2
    assert next(pipe_reader("yes", lambda piece: [piece], 3, cut_lines=False)()) == b"y\ny"
    with pytest.raises(subprocess.CalledProcessError):
        list(pipe_reader("false", list)())
