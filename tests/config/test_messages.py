import pickle
import subprocess
import sys

import pytest

from paddle_compat.config import messages


def test_wire_format_is_the_legacy_one():
    config = messages.ParameterConfig(name="w", size=6, dims=[2, 3], is_static=True)
    assert config.SerializeToString() == b"\n\x01w\x10\x06H\x02H\x03\x90\x01\x01"
    assert config.initial_std == 0.01


def test_messages_pickle():
    model = messages.ModelConfig(type="nn", layers=[{"name": "x", "type": "data", "size": 3}])
    assert pickle.loads(pickle.dumps(model)) == model
    assert pickle.loads(pickle.dumps(model.layers[0])) == model.layers[0]


def test_unknown_message_is_an_attribute_error():
    with pytest.raises(AttributeError, match="NoSuchConfig"):
        messages.NoSuchConfig  # noqa: B018


@pytest.mark.subprocess
def test_protobuf_loads_on_first_use_into_a_private_pool():
    program = """
import sys
from paddle_compat.config import messages
assert "google.protobuf" not in sys.modules
from google.protobuf import descriptor_pool
assert messages.ModelConfig.DESCRIPTOR.file.pool is not descriptor_pool.Default()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
