"""What the printers write."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from paddle_compat.config.parser_utils import reset_parser
from paddle_compat.constants import PASS_TRAIN
from paddle_compat.legacy.v2.layer import parse_network
from paddle_compat.swig_paddle import Arguments
from support.evaluators import evaluate, values
from support.networks import batch_of, machine_of, sparse_matrix

SCORES = np.array([[0.25, 0.75], [1.5, -1e-7], [0, 3]])
STEPS = (SCORES[:, :1], [0, 1, 3])


@pytest.mark.parametrize(
    ("declare", "slots", "expected"),
    [
        (
            h.value_printer_evaluator,
            [STEPS],
            "layer=x0 value:\n0.25 \n1.5 \n0 \nlayer=x0 sequence pos:\n[0 1 3 ]\n",
        ),
        (
            lambda x: h.maxid_printer_evaluator(x, 5),
            [SCORES[:2]],
            "layer=x0 row max id vector:\n1 : 0.75, 0 : 0.25, \n0 : 1.5, 1 : -1e-07, \n",
        ),
        (
            lambda x: h.maxframe_printer_evaluator(x, 2),
            [STEPS],
            "layer=x0 sequence max frames:\n0 : 0.25, total 1 frames\n"
            "0 : 1.5, 1 : 0, total 2 frames\n",
        ),
        (
            lambda x, y: h.classification_error_printer_evaluator(x, y, name="wrong"),
            [SCORES, [1, 1, 1]],
            "Printer=wrong Classification Error:\n0 \n1 \n0 \n",
        ),
        (
            lambda x, y: h.printer_layer([x, y], "%d {0} %s-- %s100%s"),
            [SCORES[:1], [4]],
            "%d {0} value:\n0.25 0.75 \n-- ids:\n[4 ]\n100%s\n",
        ),
    ],
)
def test_every_batch_is_printed(device, capsys, declare, slots, expected):
    evaluator = evaluate(declare, [2] * len(slots), *[slots] * 6)
    assert capsys.readouterr().err == expected * 6
    assert values(evaluator) == ({"wrong": 0} if "Printer=wrong" in expected else {})
    assert repr(evaluator) == ""


def test_sparse_rows_are_printed_as_entries(capsys):
    evaluate(h.print_layer, [2], [sparse_matrix(SCORES[[0, 2]])])
    assert capsys.readouterr().err == "layer=x0 value:\n0 : 0.25, 1 : 0.75, \n1 : 3, \n"


def test_the_gradient_is_printed_after_each_backward_pass(capsys):
    def build():
        hidden = h.fc_layer(h.data_layer("x", 2), 1, h.LinearActivation(), "hidden")
        h.gradient_printer_evaluator(hidden)
        return h.sum_cost(hidden * 3)

    machine = machine_of(build)
    evaluator = machine.makeEvaluator()
    for _ in range(6):
        machine.forwardBackward(batch_of(SCORES[:1]), Arguments.createArguments(0), PASS_TRAIN)
        machine.eval(evaluator)
    assert capsys.readouterr().err == "layer=hidden grad matrix:\n3 \n" * 6


def test_a_v2_network_keeps_the_printers_of_its_layers():
    reset_parser()
    used, unused = h.data_layer("used", 2), h.data_layer("unused", 2)
    h.printer_layer(used, name="kept")
    h.printer_layer([used, unused])
    assert [layer.name for layer in parse_network(used).layers] == ["used", "kept"]
    reset_parser()
