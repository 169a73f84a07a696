"""The SSD layers, against plain loops over two maps of random predictions."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from support.evaluators import evaluate
from support.networks import batch_of, cost_and_input_gradients, machine_of, output_of, starts_of

CLASSES, IMAGES, MAPS, EACH = 4, 3, [(3, 4), (2, 1)], 2
COUNT = EACH * sum(map(np.prod, MAPS))
RANDOM = np.random.default_rng(0)


def random_boxes(count):
    corners = RANDOM.uniform(0, 0.5, (count, 2))
    return np.hstack([corners, corners + RANDOM.uniform(0.2, 0.5, (count, 2))])


PRIORS, VARIANCES = random_boxes(COUNT), np.array([0.1, 0.1, 0.2, 0.2])
OFFSETS, SCORES = (RANDOM.normal(size=(IMAGES, COUNT, n)) for n in (4, CLASSES))
CHANCES = np.exp(SCORES) / np.exp(SCORES).sum(axis=2, keepdims=True)
STARTS = starts_of([5, 0, 1])
LABELS = np.column_stack([RANDOM.integers(1, CLASSES, size=6), random_boxes(6), np.zeros(6)])
LABELS[1, 1:5] = LABELS[0, 1:5] + 0.01  # Both want the same prior.


def as_maps(values):
    """From a row for each prior to images of channels."""
    parts = np.split(values, [EACH * np.prod(MAPS[0])], axis=1)
    return [
        part.reshape(IMAGES, np.prod(frame), -1).transpose(0, 2, 1).reshape(IMAGES, -1)
        for part, frame in zip(parts, MAPS, strict=True)
    ]


def detector(head, *more):
    def maps(name, each):
        return [h.data_layer(f"{name}{y}", EACH * each * y * x, None, y, x) for y, x in MAPS]

    def build():
        offsets, scores = maps("offsets", 4), maps("scores", CLASSES)
        others = [h.data_layer("priors", 8 * COUNT), *(h.data_layer(*each) for each in more)]
        h.inputs(offsets + scores + others)
        return head(offsets, scores, *others)

    return machine_of(build)


def slots(*more):
    priors = np.hstack([PRIORS, np.tile(VARIANCES, (COUNT, 1))]).reshape(1, -1)
    return batch_of(*as_maps(OFFSETS), *as_maps(SCORES), priors, *more)


def overlap(a, b):
    shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def centre_and_size(box):
    return (box[:2] + box[2:]) / 2, box[2:] - box[:2]


def targets_of(labels, chances):
    """The label of each matched prior, and the hard negatives."""
    overlaps = np.array([[overlap(prior, label[1:5]) for label in labels] for prior in PRIORS])
    matches, free = {}, overlaps.copy()
    while free.max() > 0:
        prior, label = np.unravel_index(free.argmax(), free.shape)
        matches[prior], free[prior], free[:, label] = labels[label], 0, 0
    for prior in np.flatnonzero(overlaps.max(axis=1) >= 0.3):
        matches.setdefault(prior, labels[overlaps[prior].argmax()])
    others = [p for p in range(COUNT) if p not in matches and overlaps[p].max() < 0.2]
    return matches, sorted(others, key=lambda p: -chances[p, 1:].max())[: 2 * len(matches)]


def loss_machine():
    return detector(
        lambda *inputs: h.multibox_loss_layer(*inputs, CLASSES, 0.3, 2, 0.2), ("labels", 6)
    )


def test_the_loss_and_its_gradients(device):
    total, matched, by_offsets, by_scores = 0, 0, np.zeros_like(OFFSETS), np.zeros_like(SCORES)
    for image in (0, 2):
        matches, negatives = targets_of(LABELS[STARTS[image] : STARTS[image + 1]], CHANCES[image])
        matched += len(matches)
        for prior in [*matches, *negatives]:
            wanted = int(matches[prior][0]) if prior in matches else 0
            total -= np.log(CHANCES[image, prior, wanted])
            by_scores[image, prior] = CHANCES[image, prior] - np.eye(CLASSES)[wanted]
        for prior, label in matches.items():
            (centre, size), (goal, goal_size) = map(centre_and_size, (PRIORS[prior], label[1:5]))
            wanted = np.append((goal - centre) / size, np.log(goal_size / size)) / VARIANCES
            errors = OFFSETS[image, prior] - wanted
            total += np.where(abs(errors) < 1, errors**2 / 2, abs(errors) - 0.5).sum()
            by_offsets[image, prior] = errors.clip(-1, 1)
    assert matched > len(LABELS)
    costs, *gradients = cost_and_input_gradients(loss_machine(), slots((LABELS, STARTS)), *range(4))
    np.testing.assert_allclose(costs.ravel(), [total / matched] * IMAGES, rtol=1e-5)
    expected = np.hstack([*as_maps(by_offsets), *as_maps(by_scores)]) / matched
    np.testing.assert_allclose(np.hstack(gradients), expected, atol=1e-5)


def test_a_batch_without_objects_costs_nothing(device):
    found = cost_and_input_gradients(loss_machine(), slots((LABELS[:0], [0] * 4)), *range(4))
    assert not np.hstack(found).any()


def test_a_class_out_of_range_is_refused():
    with pytest.raises(ValueError, match="has class 4 in row 0"):
        output_of(loss_machine(), slots((np.full((6, 6), 4.0), STARTS)))


def detections_of(image, nms_top_k, keep_top_k, least):
    found = []
    for label in range(1, CLASSES):
        chances, kept = CHANCES[image, :, label], []
        for prior in [p for p in np.argsort(-chances) if chances[p] > least][:nms_top_k]:
            (centre, size), offsets = (
                centre_and_size(PRIORS[prior]),
                OFFSETS[image, prior] * VARIANCES,
            )
            centre, reach = centre + offsets[:2] * size, np.exp(offsets[2:]) * size / 2
            box = np.append(centre - reach, centre + reach)
            if all(overlap(box, other) <= 0.3 for other in kept):
                kept.append(box)
                found.append([image, label, chances[prior], *box.clip(0, 1)])
    best = sorted(found, key=lambda row: -row[2])[:keep_top_k]
    return [row for row in found if row in best]


@pytest.mark.parametrize("limits", [(400, 200, 0.1), (6, 7, 0.1), (400, 200, 1.0)])
def test_detections(device, limits):
    machine = detector(lambda *inputs: h.detection_output_layer(*inputs, CLASSES, 0.3, *limits))
    expected = [row for image in range(IMAGES) for row in detections_of(image, *limits)]
    np.testing.assert_allclose(
        output_of(machine, slots()), np.reshape(expected, (-1, 7)), atol=1e-5
    )


def test_prior_boxes_of_two_sizes_follow_the_image(device):
    def build():
        image = h.data_layer("image", 200, height=10, width=20)
        cells = h.addto_layer(h.img_pool_layer(image, 10, stride=10))  # It passes on no frame.
        return h.priorbox_layer(cells, image, [4], [1, 2, 3, 4], [2, 4])

    boxes = output_of(machine_of(build), batch_of(np.ones((3, 200)))).reshape(2, 4, 8)
    corners = [[14, 4, 16, 6], [13, 3, 17, 7], [11, 4, 19, 6], [14, 1, 16, 9]]
    np.testing.assert_allclose(boxes[1, :, :4] * [20, 10, 20, 10], corners, rtol=1e-6)
    assert (boxes[..., 4:] == [1, 2, 3, 4]).all()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        # The detections of class 1 are a hit, a repeat, one of a difficult object, and a hit.
        ({"ap_type": "Integral"}, (1 + 2 / 3) / 2),
        ({}, (6 + 5 * 2 / 3) / 11),
        ({"ap_type": "Integral", "evaluate_difficult": True}, (1 + 2 / 3 + 3 / 4) / 3),
    ],
)
def test_mean_average_precision(device, options, expected):
    left, right = [0, 0, 0.4, 0.4], [0.5, 0.5, 1, 1]
    labels = np.array([[1, *left, 0], [1, *right, 1], [2, *left, 0], [1, *left, 0]], float)
    found = np.array(
        [[0, 1, 0.8, *left], [0, 1, 0.9, *left], [0, 1, 0.7, *right], [0, 3, 1, *left]]
    )
    batches = [
        (found, (labels[:3], [0, 3])),
        (np.empty((0, 7)), (labels[:0], [0, 0])),
        (np.array([[1, 1, 0.6, *left]]), (labels[3:], [0, 0, 1])),
    ]
    evaluator = evaluate(
        lambda x, y: h.detection_map_evaluator(x, y, name="map", **options), [7, 6], *batches
    )
    assert evaluator.getValue("map") == pytest.approx(100 * expected)
