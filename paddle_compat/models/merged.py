"""The merged model of the legacy C interface: a network and its parameters in one file.

It holds the size of a message (int64, little-endian), then that `TrainerConfig` or `ModelConfig`,
and then a parameter file for each parameter, in the message's order.
"""

from __future__ import annotations

import copy
import os
import re
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.config.wire import parse_message
from paddle_compat.datasets.source import Stream
from paddle_compat.nn import parameter_file, patterns

_SIZE = struct.Struct("<q")
_SIZES = range(1, 2**31)  # Up to protobuf's own limit.
# A `ModelConfig` starts with its type, and a `TrainerConfig` with its `ModelConfig`.
MESSAGE_START = re.compile(
    rb"(\n[\x80-\xff]{0,4}[^\x80-\xff])?\n(\x02|\x0crecurrent_|\x08multi_)nn"
)


def is_merged(head: bytes) -> bool:
    return bool(MESSAGE_START.match(head, _SIZE.size)) and _SIZE.unpack_from(head)[0] in _SIZES


def network_in(message: bytes) -> Any:
    """The `ModelConfig` that is, or is part of, a serialized message."""
    try:
        return parse_message("TrainerConfig", message).model_config
    except ValueError:
        return parse_message("ModelConfig", message)


def read_merged(stream: Stream) -> tuple[Any, dict[str, np.ndarray]]:
    """The `ModelConfig`, and each parameter's values."""
    message = stream.read_exactly(_SIZE.unpack(stream.read_exactly(_SIZE.size))[0])
    try:
        network = network_in(message)
    except ValueError as error:
        raise ValueError(f"the merged model {stream.name} is damaged: {error}") from None
    values = {}
    for each in network.parameters:
        name = f"parameter {each.name!r} in {stream.name}"
        values[each.name] = patterns.dense(each, *parameter_file.decode_for(each, stream, name))
    stream.expect_end()
    return network, values


def write_merged(
    path: str | os.PathLike[str], config: Any, values: Mapping[str, np.ndarray]
) -> None:
    """`config` is a `TrainerConfig` or a `ModelConfig`. Sparse matrices come with their zeros."""
    config = copy.deepcopy(config)
    network = getattr(config, "model_config", config)
    patterns.make_dense(network)
    message, parameters = config.SerializeToString(), network.parameters
    for each in parameters:
        parameter_file.require_sound(each, values[each.name], os.fspath(path))
    with atomic.new_file(path) as file:
        file.write(_SIZE.pack(len(message)) + message)
        for each in parameters:
            file.write(parameter_file.encode(values[each.name]))
