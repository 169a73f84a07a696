"""Every recorded model without nested sequences exports, and agrees on all its batches."""

import base64
import json
from pathlib import Path

import pytest

import paddle_compat
from paddle_compat import UnsupportError, export_onnx
from paddle_compat.config import messages
from recordings import replay
from support.exporting import assert_export_agrees, machine_with

FOLDER = Path(replay.__file__).with_name("cases")
KINDS = ("basic", "dense", "sequence", "image", "groups", "raw")
RARE = """batch_norm_3d conv3d conv_shift cross_channel_norm deconv3d factorization_machine
    pool3d_avg pool3d_max row_conv scale_sub_region selective_fc_all_columns sub_seq"""
CASES = sorted(path for kind in KINDS for path in FOLDER.glob(f"{kind}/*.json"))
CASES += [FOLDER / f"rare/{name}.json" for name in RARE.split()]


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_recording(path, tmp_path):
    case = json.loads(path.read_text())
    model = messages.ModelConfig.FromString(base64.b64decode(case["model_proto"]))
    types = [getattr(paddle_compat, name)(size) for name, size in case["input_types"]]
    machine, file = machine_with(model, case["initial"]), tmp_path / "model.onnx"
    is_nested = any(name.endswith("sub_sequence") for name, _ in case["input_types"])
    if is_nested or path.stem == "generator":
        with pytest.raises(UnsupportError, match=r"the layer '\w+' .*(nested|beam search)"):
            export_onnx(machine, types, file)
        assert list(tmp_path.iterdir()) == []
    else:
        named = dict(zip(model.input_layer_names, types, strict=True))
        assert_export_agrees(machine, named, case["batches"], file)
