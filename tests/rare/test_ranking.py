"""The ranking costs and evaluators, against loops over all pairs and paths."""

import itertools

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from paddle_compat.config.raw.layers import Layer
from support.evaluators import evaluate
from support.networks import batch_of, cost_and_input_gradients, machine_of, output_of, starts_of


def lambda_rank(scores, grades, top, sorted_count):
    gains, discounts = 2**grades - 1, 1 / np.log(np.arange(len(scores)) + 2)
    ideal, slopes = np.argsort(-grades, kind="stable"), np.zeros(len(scores))
    best = gains[ideal][:top] @ discounts[:top]
    if not best:
        return slopes, slopes
    ndcg = gains[np.argsort(-scores)][:top] @ discounts[:top] / best
    discounts[sorted_count:] = 0
    for (i, a), (j, b) in itertools.combinations(enumerate(ideal), 2):
        change = (gains[a] - gains[b]) * (discounts[i] - discounts[j]) / best
        slopes[[a, b]] += np.array([-1, 1]) * change / (1 + np.exp(scores[a] - scores[b]))
    return np.full(len(scores), ndcg), slopes


@pytest.mark.parametrize("max_sort_size", [-1, 4])
def test_lambda_rank_also_on_short_and_irrelevant_lists(device, max_sort_size):
    random, starts = np.random.default_rng(0), starts_of([2, 40, 0, 5, 7])
    scores, grades = random.normal(size=54), random.integers(4, size=54) * 1.0
    grades[42:47] = 0
    parts = [
        lambda_rank(scores[a:b], grades[a:b], 3, 54 if max_sort_size < 0 else max_sort_size)
        for a, b in itertools.pairwise(starts)
    ]
    machine = machine_of(
        lambda: h.lambda_cost(h.data_layer("x", 1), h.data_layer("y", 1), "cost", 3, max_sort_size)
    )
    batch = batch_of((scores[:, None], starts), (grades[:, None], starts))
    for found, expected in zip(
        cost_and_input_gradients(machine, batch, 0), np.hstack(parts), strict=True
    ):
        np.testing.assert_allclose(found.ravel(), expected, rtol=1e-4, atol=1e-6)


def three_beams():
    def beam(level):
        sizes = {"scores": 1, "kept": 2, "gold": 9}
        return h.BeamInput(*(h.data_layer(f"{key}{level}", size) for key, size in sizes.items()))

    return machine_of(lambda: h.cross_entropy_over_beam([beam(level) for level in range(3)]))


SCORES = [np.random.default_rng(count).normal(size=(count, 1)) for count in (3, 4, 6)]


def beam_batch(golds):
    """The second beam has a short row in its middle, so that its candidates skip a place."""
    slots = [(SCORES[0], [0, 3]), (SCORES[1], [0, 4], [0, 1, 4]), (SCORES[2], [0, 6], [0, 2, 3, 6])]
    kept = [[[2, 0]], [[0, -1], [2, 1]], [[1, 0], [0, -1], [0, 2]]]
    parts = zip(slots, kept, golds, strict=True)
    return batch_of(*(each for a, b, gold in parts for each in (a, np.array(b, float), [gold])))


ALL_PATHS = [(2, 0, 1), (2, 0, 0), (0, 3, 2), (0, 2, 3), (0, 2, 5)]


@pytest.mark.parametrize(
    ("golds", "paths"),
    [
        ((0, 1, 2), ALL_PATHS),
        ((0, 1, 1), [*ALL_PATHS, (0, 2, 4)]),
        ((0, 0, 7), [(2, 0), (0, 3), (0, 2), (0, 1)]),
        ((1, 7, 7), [(2,), (0,), (1,)]),
    ],
)
def test_the_beam_ends_where_the_gold_path_falls_off(device, golds, paths):
    """The last of `paths` is the gold one."""
    odds = np.exp([sum(SCORES[i][row, 0] for i, row in enumerate(path)) for path in paths])
    chances, expected = odds / odds.sum(), [np.zeros_like(each) for each in SCORES]
    for path, slope in zip(paths, chances - np.eye(len(paths))[-1], strict=True):
        for level, row in enumerate(path):
            expected[level][row] += slope
    cost, *gradients = cost_and_input_gradients(three_beams(), beam_batch(golds), 0, 3, 6)
    assert cost.item() == pytest.approx(-np.log(chances[-1]), rel=1e-5)
    np.testing.assert_allclose(np.vstack(gradients), np.vstack(expected), atol=1e-6)


def test_a_gold_index_outside_the_scores_is_refused():
    with pytest.raises(ValueError, match="in beam 0, a candidate or the gold lies outside"):
        output_of(three_beams(), beam_batch((3, 0, 0)))


def test_pairs_are_counted_within_each_query_and_across_batches(device):
    random = np.random.default_rng(1)
    scores, weights = random.integers(6, size=(2, 60, 1)) * 1.0
    labels, queries = random.integers(4, size=(2, 60))
    agreement = np.sign((scores - scores.T) * (labels[:, None] - labels))
    pair_weights = (weights + weights.T) * (queries[:, None] == queries)
    slots = (scores, labels, queries, weights)
    batches = [[slot[part] for slot in slots] for part in (slice(25), slice(25, None))]
    evaluator = evaluate(lambda *x: h.pnpair_evaluator(*x, name="pairs"), [1, 4, 4, 1], *batches)
    expected = pair_weights[agreement > 0].sum() / pair_weights[agreement < 0].sum()
    assert evaluator.getValue("pairs") == pytest.approx(expected)
    assert repr(evaluator) == f" pos/neg={expected:g} "


def test_rank_auc_weighs_clicks_against_the_other_views(device):
    random, starts = np.random.default_rng(2), starts_of([9, 0, 14, 1])
    scores, clicks = random.normal(size=(24, 1)), random.integers(3, size=(24, 1)) * 1.0
    misses = random.integers(1, 4, size=(24, 1))
    total = 0
    for a, b in itertools.pairwise(starts):
        pairs, order = clicks[a:b] * misses[a:b].T, np.sign(scores[a:b] - scores[a:b].T)
        total += (pairs * (order + 1) / 2).sum() / (pairs.sum() or 1)

    def declare(x, y, views):
        h.evaluator_base(x, "rankauc", y, views, "auc")

    evaluator = evaluate(declare, [1, 1, 1], ((scores, starts), clicks, clicks + misses))
    assert evaluator.getValue("auc") == pytest.approx(total / 4)


def test_validation_layers_report_in_the_log(device):
    def declare(*_):
        Layer("area", "auc-validation", ["x0", "x1"])
        Layer("pairs", "pnpair-validation", ["x0", "x1", "x2"])

    scores = np.array([[0.9, 0.1], [0.6, 0.4], [0.65, 0.35], [0.2, 0.8]])
    evaluator = evaluate(declare, [2, 2, 2], (scores, [0, 0, 1, 1], [0, 0, 0, 0]))
    assert (repr(evaluator), evaluator.getNames()) == ("area=0.75  pos/neg=3 ", [])
