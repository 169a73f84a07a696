import io

import numpy as np
import pytest

from paddle_compat.config import language, messages, parse_config
from paddle_compat.datasets import FormatError
from paddle_compat.legacy.utils import make_model_diagram, predefined_net, show_pb
from support.legacy import output, run, write

GROUP = """
    from paddle.trainer_config_helpers import *
    def step(row):
        return fc_layer([row, memory('h', 2)], size=get_config_arg('n', int) / 2, name='h')
    outputs(recurrent_group(step, data_layer('x', 3), reverse=True, name='loop'))
"""


@pytest.mark.subprocess
def test_make_diagram_draws_layers_groups_and_memories(tmp_path):
    write(tmp_path, {"net.py": GROUP})
    output(run(tmp_path, "paddle", "make_diagram", "net.py", "net.dot", "n=5"))
    lines = (tmp_path / "net.dot").read_text().splitlines()
    assert lines[2:5] == ["subgraph cluster_0 {", "style=dashed;", 'label = "loop <==";']
    assert r'l4 [label="h@loop type=fc\lact=tanh bias=_h@loop.wbias ", shape=box];' in lines
    assert {"l0 -> l2;", "l4 -> l3 [style=dashed];", 'l2 -> l4 [label="_h@loop.w0"];'} < set(lines)


def test_a_name_stays_text_in_a_diagram(tmp_path):
    model = messages.ModelConfig(layers=[{"name": 'a"]; \\N\n', "type": "data"}])
    make_model_diagram.make_diagram_from_proto(model, tmp_path / "a.dot")
    assert (tmp_path / "a.dot").read_text().splitlines()[2:] == [
        r'l0 [label="a\"]; \\N\\n type=data", shape=box];',
        "}",
    ]


def test_show_pb(tmp_path, capsys):
    header = messages.DataHeader(slot_defs=[{"type": "INDEX", "dim": 9}]).SerializeToString()
    sample = messages.DataSample(id_slots=[7] * 200).SerializeToString()
    content = bytes([len(header)]) + header + bytes([len(sample), 1]) + sample + b"\0"
    (tmp_path / "data").write_bytes(content)
    show_pb.main([str(tmp_path / "data")])
    shown = capsys.readouterr().out
    assert ("type: INDEX" in shown, shown.count("id_slots: 7")) == (True, 200)
    with pytest.raises(FormatError, match="truncated"):
        show_pb.read_proto(io.BytesIO(content[:3]), messages.DataHeader())


def test_predefined_small_vgg(tmp_path):
    meta = "(dp0\nS'color'\nI01\nsS'num_classes'\nI7\nsS'mean_image_size'\nI32\ns."
    write(tmp_path, {"batches/batches.meta": meta})

    def config():
        predefined_net.training_settings(batch_size=10)
        predefined_net.small_vgg(predefined_net.image_data(str(tmp_path), 32))

    parsed = parse_config(config)
    layers = {layer.name: layer for layer in parsed.model_config.layers}
    assert [layers[name].size for name in ("conv1_1", "pool4", "output")] == [65536, 2048, 7]
    rates = [layers[name].drop_rate for name in ("conv3_2_bn", "conv3_3_bn", "fc_bn")]
    assert rates == [0.4, 0, 0.5]
    assert (parsed.opt_config.learning_rate, parsed.data_config.load_data_object) == (
        0.01,
        "processData",
    )
    assert predefined_net.fc_layer is language.names()["fc_layer"]


def test_image_transformers_keep_the_layout_of_0_11():
    image = pytest.importorskip("PIL.Image")
    from paddle_compat.legacy.utils import image_multiproc

    def png(red):
        image.new("RGB", (12, 8), (red, 20, 30)).save(data := io.BytesIO(), "PNG")
        return data.getvalue()

    mean = np.array([1, 2, 3], np.float32)
    pixels = image_multiproc.PILTransformer(6, 4, mean=mean).transform_from_string(png(10))
    assert pixels.tolist() == [[[9, 18, 27]] * 4] * 4
    many = image_multiproc.MultiProcessImageTransformer(2, 6, 4, mean=mean, is_train=False)
    results = many.run(map(png, range(5)), "abcde")
    assert [(each[0, 0].tolist(), label) for each, label in results] == [
        ([29, 18, red - 3], label) for red, label in enumerate("abcde")
    ]
