"""Prints a binary data file of PaddlePaddle 0.8 to 0.10: `python -m paddle.utils.show_pb`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from google.protobuf.message import DecodeError

from paddle_compat.config import messages
from paddle_compat.datasets.source import FormatError, Source, Stream
from paddle_compat.python2.runtime.files import binary_stream

__all__ = ["read_proto"]

_LONGEST_VARINT = 5  # bytes, for 32 bits


def read_proto(file: Any, message: Any) -> bool:
    """Reads the next message, which follows its length as a varint. False at the end."""
    stream = binary_stream(file)
    name = str(getattr(stream, "name", "the file"))
    length = 0
    for position in range(_LONGEST_VARINT):
        if not (byte := stream.read(1)):
            if position == 0:
                return False
            raise FormatError(f"{name}: truncated in the length of a message")
        length |= (byte[0] & 0x7F) << 7 * position
        if byte[0] < 0x80:
            break
    try:
        message.ParseFromString(Stream(name, stream).read_exactly(length))
    except DecodeError:
        raise FormatError(f"{name}: it holds no {message.DESCRIPTOR.name} here") from None
    return True


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("python -m paddle.utils.show_pb", description=__doc__)
    parser.add_argument("file", help="it may be compressed")
    source = Source.of(parser.parse_args(argv).file)
    with source.open() as stream:
        message = messages.DataHeader()
        if not read_proto(stream, message) or not message.slot_defs:
            raise source.error("it does not begin with a DataHeader")
        print(message)
        while read_proto(stream, message := messages.DataSample()):
            print(message)


if __name__ == "__main__":
    main(sys.argv[1:])
