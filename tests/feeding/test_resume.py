import json
import random
from itertools import islice
from pathlib import Path

import pytest

import paddle_compat as pc
from paddle_compat import Feeder
from support.feeding import IDS, counting, flat_ids, id_batches, ids


def through_json(state):
    return json.loads(json.dumps(state))


def real_ids(batches):
    return [ids(batch)[: batch.num_samples] for batch in batches]


def check_random_stops(rng, worker_counts):
    count, shards = rng.randrange(40), rng.randint(1, 3)
    options = {
        "batch_size": rng.randint(1, 6),
        "shuffle": rng.choice([0, 3, 100]),
        "last_batch": rng.choice(["keep", "pad", "drop"]),
        "seed": rng.randrange(99),
        "map": lambda item: (item,),
    }
    seen = []
    for index in range(shards):
        options["shard"] = (index, shards)
        whole = Feeder(range(count), IDS, **options)
        list(whole)
        state, expected, batches = whole.state_dict(), real_ids(whole), []
        while state["pass"] == 1:
            speed = {"prefetch": rng.choice([0, 2]), "workers": next(worker_counts)}
            with Feeder(range(count), IDS, **options, **speed) as feeder:
                feeder.load_state_dict(through_json(state))
                batches += real_ids(islice(feeder, rng.randrange(len(expected) + 2)))
                state = feeder.state_dict()
        assert batches == expected
        seen += [each for batch in batches for each in batch]
    dropped = count % (shards * options["batch_size"]) if options["last_batch"] == "drop" else 0
    assert len(seen) == len(set(seen)) == count - dropped


def test_stopping_at_random_points_gives_each_sample_once():
    rng = random.Random(0)
    for _ in range(80):
        check_random_stops(rng, iter(lambda: 0, None))


@pytest.mark.subprocess
def test_stopping_at_random_points_with_other_numbers_of_workers():
    rng = random.Random(1)
    for _ in range(3):
        check_random_stops(rng, iter(lambda: rng.choice([0, 0, 1, 2]), None))


def test_a_drawn_seed_is_taken_over_for_the_later_passes_too():
    first, second = (Feeder(counting(30), IDS, batch_size=4, shuffle=9) for _ in range(2))
    first.next_batch()
    second.load_state_dict(first.state_dict())
    for _ in range(20):
        (ours, our_end), (theirs, their_end) = first.next_batch(), second.next_batch()
        assert (ids(ours), our_end) == (ids(theirs), their_end)


def test_a_state_from_the_last_turn_of_a_loop_has_nothing_left():
    feeder = Feeder(counting(5), IDS, batch_size=2)
    states = [feeder.state_dict() for _ in feeder]
    after_the_loop = feeder.state_dict()
    feeder.load_state_dict(states[-1])
    assert (id_batches(feeder), flat_ids(feeder)) == ([], [0, 1, 2, 3, 4])
    feeder.load_state_dict(after_the_loop)
    assert flat_ids(feeder) == [0, 1, 2, 3, 4]


def test_skipping_calls_no_map_and_errors_keep_their_positions():
    mapped = []
    feeder = Feeder(range(6), IDS, batch_size=2, map=lambda item: mapped.append(item) or (item,))
    feeder.load_state_dict({**feeder.state_dict(), "samples": 4, "batches": 2})
    assert flat_ids(feeder) == mapped == [4, 5]

    feeder = Feeder([(0,), (1,), (2,), (None,)], IDS, batch_size=2)
    feeder.load_state_dict({**feeder.state_dict(), "samples": 2, "batches": 1})
    with pytest.raises(pc.SampleError, match="sample 3,"):
        list(feeder)


def test_a_reader_that_has_shrunk_is_an_error():
    feeder = Feeder(counting(3), IDS, batch_size=2)
    feeder.load_state_dict({**feeder.state_dict(), "samples": 4, "batches": 2})
    with pytest.raises(ValueError, match=r"after 4 samples.*only 3"):
        list(feeder)


def test_a_stored_state_of_version_1():
    state = json.loads(Path(__file__).with_name("feeder_state_v1.json").read_text())
    feeder = Feeder(counting(20), IDS, batch_size=3, shuffle=5, shard=(1, 2), seed=11)
    feeder.load_state_dict(state)
    assert feeder.state_dict() == state
    assert id_batches(feeder) == [[10, 13, 15], [6, 18, 12], [17]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"batch_size": 3}, "batch_size=3.*batch_size=2"),
        ({"shuffle": 5}, "shuffle=5"),
        ({"shard": [0, 2]}, "shard"),
        ({"last_batch": "pad"}, "last_batch"),
        ({"seed": 2}, "seed=2"),
        ({"seed": None}, "seed"),
        ({"input_types": ["dense_vector(1)"]}, "input_types"),
        ({"samples": -1}, "'samples' must be a count"),
        ({"pass": "1"}, "'pass' must be a count"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_and_changes_nothing(change, message):
    feeder = Feeder(counting(9), IDS, batch_size=2, seed=1)
    feeder.next_batch()
    with pytest.raises(ValueError, match=message):
        feeder.load_state_dict({**feeder.state_dict(), **change})
    assert ids(feeder.next_batch()[0]) == [2, 3]


def test_other_objects_are_not_states():
    feeder = Feeder(counting(9), IDS, batch_size=2)
    with pytest.raises(ValueError, match="not the state of a Feeder"):
        feeder.load_state_dict({})
    with pytest.raises(TypeError, match="a state is the dict"):
        feeder.load_state_dict("{}")
