"""CTC against the sum over all paths and against PyTorch, and its edit distance."""

import functools
import itertools

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from support.evaluators import evaluate, values
from support.networks import batch_of, cost_and_input_gradients, machine_of, output_of, starts_of


def labels_slot(labels):
    return np.array([*itertools.chain(*labels)], int), starts_of(map(len, labels))


def ctc(cost, classes, **options):
    return machine_of(
        lambda: cost(h.data_layer("x", classes), h.data_layer("y", classes - 1), **options)
    )


def spelled(path, blank):
    return [id for id, _ in itertools.groupby(path) if id != blank]


def test_the_cost_sums_every_path_that_spells_the_labels(device):
    labels, lengths = [[0, 0], [1], [], [0, 1, 0], [1, 1]], [4, 1, 3, 5, 3]
    chances = np.random.default_rng(0).dirichlet(np.ones(3), sum(lengths))
    expected = [
        sum(
            steps[np.arange(len(steps)), path].prod()
            for path in itertools.product(range(3), repeat=len(steps))
            if spelled(path, 2) == wanted
        )
        for steps, wanted in zip(np.split(chances, starts_of(lengths)[1:-1]), labels, strict=True)
    ]
    batch = batch_of((chances, starts_of(lengths)), labels_slot(labels))
    costs = output_of(ctc(h.ctc_layer, 3), batch).ravel()
    np.testing.assert_allclose(costs, -np.log(expected), rtol=1e-5)


@pytest.mark.parametrize(("blank", "norm_by_times"), [(0, False), (6, True)])
def test_warp_ctc_agrees_with_pytorch_also_on_long_sequences(device, blank, norm_by_times):
    torch = pytest.importorskip("torch")
    random, lengths = np.random.default_rng(1), [400, 7, 30]
    labels = [(random.integers(6, size=count) + (blank == 0)).tolist() for count in (140, 0, 9)]
    scores = torch.tensor(3 * random.normal(size=(sum(lengths), 7)), requires_grad=True)
    padded = torch.nn.utils.rnn.pad_sequence(scores.log_softmax(1).split(lengths))
    targets, counts = torch.tensor(labels_slot(labels)[0]), [len(each) for each in labels]
    expected = torch.nn.functional.ctc_loss(padded, targets, lengths, counts, blank, "none")
    (expected / torch.tensor(lengths if norm_by_times else 1)).sum().backward()

    machine = ctc(h.warp_ctc_layer, 7, blank=blank, norm_by_times=norm_by_times)
    batch = batch_of((scores.detach().numpy(), starts_of(lengths)), labels_slot(labels))
    costs, gradient = cost_and_input_gradients(machine, batch, 0)
    np.testing.assert_allclose(costs.ravel(), expected.detach(), rtol=1e-5)
    np.testing.assert_allclose(gradient, scores.grad, atol=1e-3 * float(scores.grad.abs().max()))


@pytest.mark.parametrize("cost", [h.ctc_layer, functools.partial(h.warp_ctc_layer, blank=2)])
def test_labels_that_do_not_fit_cost_nothing_and_warn_once(device, cost, caplog):
    machine = ctc(cost, 3)
    batch = batch_of((np.full((5, 3), 1 / 3), [0, 2, 2, 2, 5]), labels_slot([[0, 0], [1], [], [1]]))
    for _ in range(2):
        costs, gradient = cost_and_input_gradients(machine, batch, 0)
    np.testing.assert_allclose(costs.ravel(), [0, 0, 0, -np.log(6 / 27)], rtol=1e-5)
    assert not gradient[:2].any() and gradient[2:].any() and np.isfinite(gradient).all()
    assert caplog.text.count("too few steps") == 1


def test_a_probability_of_zero_gives_no_nan():
    batch = batch_of((np.array([[0.0, 1, 0], [0, 0, 1]]), [0, 2]), labels_slot([[0]]))
    assert all(
        np.isfinite(x).all() for x in cost_and_input_gradients(ctc(h.ctc_layer, 3), batch, 0)
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [([[3]], "'y' has id 3 in row 0"), ([[0], [1]], "'x' has 1 sequences, but 'y' has 2")],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        output_of(ctc(h.ctc_layer, 3), batch_of((np.ones((2, 3)), [0, 2]), labels_slot(labels)))


@functools.cache
def distance(a, b):
    if not a or not b:
        return len(a + b)
    rest = distance(a[1:], b[1:]) + (a[0] != b[0])
    return min(rest, distance(a[1:], b) + 1, distance(a, b[1:]) + 1)


def test_the_error_is_the_edit_distance_of_the_best_path(device):
    random = np.random.default_rng(2)
    paths = [random.integers(4, size=count).tolist() for count in (*range(12), 2)]
    labels = [[], *(random.integers(3, size=n % 7).tolist() for n in range(3, 14))]
    labels.append(spelled(paths[-1], 3))
    ids, starts = labels_slot(paths)
    batch = ((np.eye(4)[ids], starts), labels_slot(labels))
    found = values(evaluate(h.ctc_error_evaluator, [4, 3], batch, batch))

    pairs = [(tuple(spelled(p, 3)), tuple(y)) for p, y in zip(paths, labels, strict=True)]
    errors = np.array([distance(*pair) / max(1, *map(len, pair)) for pair in pairs])
    assert found.pop("error") == pytest.approx(errors.mean())
    assert found.pop("sequence_error") == pytest.approx((errors > 0).mean())
    assert sum(found.values()) == pytest.approx(errors.mean())
