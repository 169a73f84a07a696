"""The legacy file of a network for inference: a pickle of its message and its input types."""

from __future__ import annotations

import codecs
import pickle
from typing import IO, Any

from paddle_compat.feeding.input_types import InputType

Slots = list[tuple[str, InputType]]

_LEGACY_MODULE = "paddle.trainer.PyDataProvider2"
_GLOBALS = {(_LEGACY_MODULE, "InputType"): InputType, ("_codecs", "encode"): codecs.encode}


class _TopologyUnpickler(pickle.Unpickler):
    """Makes input types and nothing else, so that the file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _GLOBALS:
            raise pickle.UnpicklingError(f"it holds a {module}.{name}")
        return _GLOBALS[module, name]


def write(stream: IO[bytes], model: bytes, slots: Slots) -> None:
    # Protocol 2 is Python 2's newest, and spells a class as a line of text that can be swapped.
    stored = pickle.dumps({"protobin": model, "data_type": slots}, protocol=2)
    own, legacy = (f"c{module}\nInputType\n" for module in (InputType.__module__, _LEGACY_MODULE))
    stream.write(stored.replace(own.encode(), legacy.encode()))


def read(stream: IO[bytes]) -> tuple[bytes, Slots]:
    try:
        content = _TopologyUnpickler(stream, encoding="latin-1").load()
        model = content["protobin"]
        # Python 2 stored the bytes as its one kind of string.
        model = model.encode("latin-1") if isinstance(model, str) else model
        return model, list(content["data_type"])
    except OSError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        name = getattr(stream, "name", "the file")
        raise ValueError(f"{name} was not written by serialize_for_inference: {error!r}") from None
