"""The protobuf message classes, as attributes: `messages.ModelConfig`, `messages.LayerConfig`...

They are built on first use, so importing this module does not import protobuf. They live in a
private pool, so they do not clash with a real PaddlePaddle's messages of the same names.
"""

import threading
from pathlib import Path
from typing import Any

_DESCRIPTOR_SET = Path(__file__).with_name("messages.desc")

_classes: dict[str, Any] = {}
_loading = threading.Lock()


def all_classes() -> dict[str, Any]:
    """Every message class, by name."""
    # A second pool would give second classes, whose messages cannot be copied into the first's.
    with _loading:
        if not _classes:
            _classes.update(_build_classes())
    return _classes


def _build_classes() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    pool = descriptor_pool.DescriptorPool()
    classes = {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(_DESCRIPTOR_SET.read_bytes()).file:
        pool.Add(file)
        for name, descriptor in pool.FindFileByName(file.name).message_types_by_name.items():
            message_class = message_factory.GetMessageClass(descriptor)
            message_class.__module__ = __name__  # where pickle looks for it
            classes[name] = message_class
    return classes


def __getattr__(name: str) -> Any:
    if name[:1].isupper() and name in all_classes():
        globals()[name] = _classes[name]
        return _classes[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
