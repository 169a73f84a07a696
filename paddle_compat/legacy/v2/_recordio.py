"""RecordIO files, which hold byte strings in checked chunks.

A chunk is five little-endian uint32 (a magic number, the CRC-32 of the body, its compression, its
size, and the number of records) and the body. In the unpacked body, each record follows its length.
"""

from __future__ import annotations

import gzip
import io
import struct
import zlib
from collections.abc import Iterator, Sequence

from paddle_compat.base import atomic
from paddle_compat.datasets.source import Source, Stream, reporting_damage

_HEADER = struct.Struct("<5I")
_LENGTH = struct.Struct("<I")
_MAGIC = 0x01020304
_PLAIN, _SNAPPY, _GZIP = range(3)
_CHUNK_RECORDS = 100


def write(path: str, records: Sequence[bytes]) -> None:
    with atomic.new_file(path) as file:
        for start in range(0, len(records), _CHUNK_RECORDS):
            chunk = records[start : start + _CHUNK_RECORDS]
            body = b"".join(_LENGTH.pack(len(record)) + record for record in chunk)
            file.write(_HEADER.pack(_MAGIC, zlib.crc32(body), _PLAIN, len(body), len(chunk)) + body)


def _unpacked(path: str, body: bytes, compression: int) -> bytes:
    if compression == _SNAPPY:
        try:
            import cramjam
        except ImportError as error:
            raise ImportError(f"{path} is packed with Snappy: pip install cramjam") from error
        return bytes(cramjam.snappy.decompress(body))
    with reporting_damage(path):
        return gzip.decompress(body) if compression == _GZIP else body


def read(path: str) -> Iterator[bytes]:
    source = Source.of(path)
    with source.open() as stream:
        while first := stream.read(1):
            header = first + stream.read_exactly(_HEADER.size - 1)
            magic, checksum, compression, size, count = _HEADER.unpack(header)
            if magic != _MAGIC or compression > _GZIP:
                raise source.error(f"no RecordIO chunk at byte {stream.tell() - _HEADER.size}")
            if zlib.crc32(body := stream.read_exactly(size)) != checksum:
                raise source.error(f"the chunk that ends at byte {stream.tell()} is damaged")
            records = Stream(path, io.BytesIO(_unpacked(path, body, compression)))
            for _ in range(count):
                yield records.read_exactly(*_LENGTH.unpack(records.read_exactly(_LENGTH.size)))
            records.expect_end()
