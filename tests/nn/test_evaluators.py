"""Evaluators against counts made by hand."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from paddle_compat.nn.running_sum import RunningSum
from support.evaluators import evaluate, values
from support.networks import sparse_matrix

SCORES = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.4, 0.4, 0.2], [0.2, 0.7, 0.1]])
LABELS = np.array([0, 1, 1, 1])
WEIGHTS = np.array([[1.0], [2.0], [3.0], [4.0]])
BITS = np.array([[1, 0, 1], [0, 0, 1], [0, 0, 0], [1, 1, 0]]) * 1.0


def error(**options):
    return lambda x, y, w=None: h.classification_error_evaluator(x, y, "error", w, **options)


def test_classification_error(device):
    assert repr(evaluate(error(), [3, 3], (SCORES, LABELS))) == "error=0.5 "
    assert repr(evaluate(error(top_k=2), [3, 3], (SCORES, [2, 1, 1, 1]))) == " top_2_error=0.25 "
    weighted = evaluate(error(), [3, 3, 1], (SCORES, [1, 1, 1, 1], WEIGHTS))
    assert weighted.getValue("error") == pytest.approx(0.6)
    assert evaluate(error(), [3, 3], (SCORES * np.nan, LABELS)).getValue("error") == 1


def test_multi_label_error(device):
    assert evaluate(error(), [3, 3], (SCORES, BITS)).getValue("error") == pytest.approx(2 / 4)
    sparse = evaluate(error(), [3, 3], (SCORES, sparse_matrix(BITS, binary=True)))
    assert sparse.getValue("error") == pytest.approx(2 / 12)


def test_sums(device):
    def declare(x, ids, w):
        h.sum_evaluator(x, "values", w)
        h.sum_evaluator(ids, "ids")
        h.column_sum_evaluator(x, "last")

    evaluator = evaluate(declare, [3, 3, 1], (BITS, LABELS, WEIGHTS))
    assert values(evaluator) == pytest.approx({"values": 1.2, "ids": 0.75, "last": 0.5})


def test_auc_is_the_share_of_ordered_pairs(device):
    random = np.random.default_rng(0)
    scores, labels = random.integers(8, size=(60, 1)) / 7, random.integers(2, size=60)
    weights = random.random((60, 1))
    batches = [(scores[part], labels[part], weights[part]) for part in np.split(np.arange(60), 3)]
    evaluator = evaluate(lambda x, y, w: h.auc_evaluator(x, y, "auc", w), [1, 2, 1], *batches)
    pairs = weights[labels == 1] * weights[labels == 0].T
    ordered = (1 + np.sign(scores[labels == 1] - scores[labels == 0].T)) / 2
    assert evaluator.getValue("auc") == pytest.approx((pairs * ordered).sum() / pairs.sum())


def test_auc_refuses_scores_that_are_no_probabilities():
    evaluator = evaluate(lambda x, y: h.auc_evaluator(x, y, "auc"), [1, 2], ([[2.5]], [1]))
    with pytest.raises(ValueError, match=r"'auc'.*2\.5"):
        evaluator.getValue("auc")


def test_precision_and_recall(device):
    one = evaluate(lambda x, y: h.precision_recall_evaluator(x, y, 1), [3, 3], (SCORES, LABELS))
    assert repr(one) == "positive_label=1 precision=1 recall=0.333333 F1-score=0.5 "
    batch = (SCORES, sparse_matrix(BITS, binary=True))
    many = values(evaluate(h.precision_recall_evaluator, [3, 3], batch))
    assert many["macro-average-recall"] == pytest.approx(2 / 3)
    assert many["micro-average-recall"] == pytest.approx(3 / 5)
    assert many["micro-average-precision"] == 1


def chunks_in(ids, tags, types):
    found, open_chunk = [], None
    for step, (kind, tag) in enumerate((i // len(tags), tags[i % len(tags)]) for i in ids):
        if kind == types:
            open_chunk = None
            continue
        if open_chunk is None or open_chunk[0] != kind or tag in "BS":
            found.append(open_chunk := [kind, step, step])
        open_chunk[2] = step
        open_chunk = None if tag in "ES" else open_chunk
    return {tuple(chunk) for chunk in found if chunk[0] != 1}


@pytest.mark.parametrize(
    ("scheme", "tags"), [("plain", "I"), ("IOB", "BI"), ("IOE", "IE"), ("IOBES", "BIES")]
)
def test_chunks(device, scheme, tags):
    random, count, starts = np.random.default_rng(0), 3 * len(tags) + 1, [0, 40, 40, 41, 200]
    labels = random.integers(count, size=100).repeat(2)
    guesses = np.where(random.random(200) < 0.2, random.integers(count, size=200), labels)
    evaluator = evaluate(
        lambda x, y: h.chunk_evaluator(x, y, scheme, 3, "chunk", excluded_chunk_types=[1]),
        [count, count],
        ((guesses, starts), (labels, starts)),
    )
    true, guessed = (
        {
            (n, c)
            for n, part in enumerate(np.split(ids, starts[1:]))
            for c in chunks_in(part, tags, 3)
        }
        for ids in (labels, guesses)
    )
    f1 = 2 * len(true & guessed) / (len(true) + len(guessed))
    assert repr(evaluator) == (
        f"chunk={f1:g} true_chunks={len(true)} result_chunks={len(guessed)} "
        f"correct_chunks={len(true & guessed)} "
    )


def test_states_add_up_and_start_forgets():
    def declare(x, y):
        h.auc_evaluator(x, y)
        h.precision_recall_evaluator(x, y)
        h.classification_error_evaluator(x, y)

    batches = [(SCORES[:1], LABELS[:1]), (SCORES[1:], LABELS[1:])]
    whole, merged = evaluate(declare, [3, 3], *batches), evaluate(declare, [3, 3])
    untouched = repr(merged)
    for batch in batches:
        merged._metrics.add_state(evaluate(declare, [3, 3], batch)._metrics.state())
    assert repr(merged) == repr(whole) != untouched
    whole.start()
    assert repr(whole) == untouched
    with pytest.raises(RuntimeError, match="'missing'"):
        whole.getValue("missing")


def test_a_running_sum_keeps_what_float32_would_round_away(device):
    total, one = RunningSum(device), device.from_host([1.0])
    total.add(device.from_host([2.0**26]))
    for _ in range(5):
        total.add(one)
    assert total.read().tolist() == [2**26 + 5]
