"""The network of a model: from a config file, a stored topology or a message."""

from __future__ import annotations

import codecs
import contextlib
import importlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddle_compat.api.configs import copy_message
from paddle_compat.base.text import Decoder
from paddle_compat.config import messages, parser
from paddle_compat.config.builder import Builder
from paddle_compat.config.data_sources import provider_arguments
from paddle_compat.config.wire import parse_message
from paddle_compat.models import merged, stored_topology
from paddle_compat.models.slots import Slots

# How each kind of file starts. Anything else is Python.
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(dp\d+\n")
_MESSAGE_AS_TEXT = re.compile(rb'\s*(?:(model_config) \{|type: "\w*nn")')


def _head(path: str | os.PathLike[str]) -> bytes:
    if not os.path.isfile(path):
        raise FileNotFoundError(f"the config file {os.fspath(path)} was not found")
    with open(path, "rb") as file:
        head = file.read(128)
    is_marked = head.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return head.lstrip(b"\xef\xbb\xbf\xfe\xff").replace(b"\0", b"") if is_marked else head


def is_python(path: str | os.PathLike[str]) -> bool:
    head = _head(path)
    return not any(kind.match(head) for kind in (_PICKLE, merged.MESSAGE_START, _MESSAGE_AS_TEXT))


def read_network(config: Any, config_args: str) -> tuple[Any, Slots | None]:
    """The `ModelConfig`, and its input types where `config` tells them."""
    is_path = isinstance(config, str | os.PathLike)
    if callable(config) or (is_path and is_python(config)):
        return _run(config, config_args)
    if config_args:
        raise ValueError(f"config_args={config_args!r} needs a config file in Python")
    if is_path:
        try:
            return _read_stored(Path(config))
        except ValueError as error:
            raise ValueError(f"{os.fspath(config)}: {error}") from None
    return copy_message("ModelConfig", getattr(config, "model_config", config)), None


def _read_stored(path: Path) -> tuple[Any, Slots | None]:
    from google.protobuf import text_format

    head = _head(path)
    if _PICKLE.match(head):
        with open(path, "rb") as file:
            message, slots = stored_topology.read(file)
        return parse_message("ModelConfig", message), dict(slots)
    if text := _MESSAGE_AS_TEXT.match(head):
        parsed = messages.TrainerConfig() if text[1] else messages.ModelConfig()
        try:
            with open(path, "rb") as file:
                text_format.Parse("".join(Decoder(str(path)).decode(file)).lstrip("\ufeff"), parsed)
        except text_format.ParseError as error:
            raise ValueError(error) from None
        return copy_message("ModelConfig", getattr(parsed, "model_config", parsed)), None
    return merged.network_in(path.read_bytes()), None


def _run(config: Any, config_args: str) -> tuple[Any, Slots | None]:
    builder = Builder(parser.parse_config_args(config_args))
    folder = os.getcwd() if callable(config) else os.path.dirname(os.path.abspath(config))
    with _importing_from(folder):
        parsed = parser.run(config, builder)
        layers = builder.layer_outputs.items()
        of_v2 = {
            name: vars(each)["data_type"] for name, each in layers if "data_type" in vars(each)
        }
        return parsed.model_config, of_v2 or _declared_by_provider(parsed, folder)


@contextlib.contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    """Its modules are forgotten afterwards, since the next model may have a `provider.py` too."""
    known = set(sys.modules)
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)
        for name in sys.modules.keys() - known:
            if os.path.dirname(vars(sys.modules[name]).get("__file__") or "") == folder:
                del sys.modules[name]


def _declared_by_provider(config: Any, folder: str) -> Slots | None:
    """The types of the provider beside the config, if it can be set up without its data."""
    data = config.data_config if config.HasField("data_config") else config.test_data_config
    path = Path(folder, f"{data.load_data_module}.py")
    if data.type != "py2" or not path.is_file():
        return None
    names = list(config.model_config.input_layer_names)
    try:
        module = importlib.import_module(data.load_data_module)
        known = {"is_train": False, "input_order": names, "file_list": []}
        provider = getattr(module, data.load_data_object)(**provider_arguments(data) | known)
        is_that_one = path.samefile(str(module.__file__))
        return dict(zip(names, provider.slots, strict=False)) if is_that_one else None
    except Exception:  # Its dictionaries or packages may be long gone. The layers tell much.
        return None
