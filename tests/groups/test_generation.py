"""Beam search against a search written one path at a time; and the ways to get at its results."""

import itertools

import numpy as np
import pytest

from paddle_compat import flags
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.nn.groups.beam import Beam
from support import groups
from support.groups import SIZE, rows, sequences
from support.networks import batch_of, buffers, machine_of, model_of

WORDS, END = 6, 1


def one_path_at_a_time(chances, width, longest, prunes):
    """`chances(path)` gives each word's log probability. Returns (total, path), best first."""
    paths, ended, worst = [(0.0, ())], [], 0.0
    while paths:
        longer = [
            (total + chances(path)[word], (*path, word))
            for total, path in paths
            for word in np.argsort(-chances(path))[:width]
        ]
        is_over = [path[-1] == END or len(path) == longest for _, path in longer]
        ended += itertools.compress(longer, is_over)
        paths = sorted(
            (x for x, over in zip(longer, is_over, strict=True) if not over), reverse=True
        )
        if paths := paths[:width]:
            ended = [each for each in ended if not prunes or each[0] >= paths[-1][0]]
            worst = min([worst, *(total for total, _ in ended)])
            if len(ended) >= width and worst >= paths[0][0]:
                break
    return sorted(ended, reverse=True)[:width]


@pytest.mark.parametrize("prunes", [False, True])
@pytest.mark.parametrize("width", [1, 2, 3, 5])
def test_the_beam_keeps_what_a_plain_search_keeps(width, prunes):
    def chances(sample, path):
        random = np.random.default_rng([sample, *path, 9])
        return np.log(random.dirichlet([0.7] * WORDS) + 1e-9).astype("f4")

    samples, longest = 25, 6
    beam, paths = Beam(samples, width, prunes), [()] * samples
    while paths:
        table = np.array([chances(*each) for each in zip(beam.owners, paths, strict=True)])
        words = np.argsort(-table)[:, :width]
        ends = (words == END) | (len(paths[0]) + 1 == longest)
        chosen = beam.extend(words, np.take_along_axis(table, words, 1), ends)
        paths = [(*paths[each // width], words.flat[each]) for each in chosen]
    found = beam.results(width)
    results = [tuple(each) for each in np.split(found.words, found.starts[1:-1])]
    expected = [
        (sample, *result)
        for sample in range(samples)
        for result in one_path_at_a_time(lambda x: chances(sample, x), width, longest, prunes)  # noqa: B023
    ]
    assert list(zip(found.owners, results, strict=True)) == [(x, path) for x, _, path in expected]
    np.testing.assert_allclose(found.totals, [total for _, total, _ in expected], 1e-5)


def decode(source, word):
    state = h.memory("state", SIZE)
    context = h.simple_attention(source, h.fc_layer(source, SIZE, name="keys"), state, name="a")
    state = h.gru_step_layer(h.fc_layer([context, word], 3 * SIZE), state, name="state")
    return h.fc_layer(state, WORDS, h.SoftmaxActivation())


def searching(step=decode, **options):
    words = h.GeneratedInput(WORDS, "table", 2)
    options = {"bos_id": 0, "eos_id": END, "beam_size": 3, "max_length": 7} | options
    return h.beam_search(step, [h.StaticInput(h.data_layer("x", SIZE)), words], name="g", **options)


def results_in(ids):
    """The words of each result, from the form that holds their lengths."""
    parts = np.split(ids, np.flatnonzero(ids == -1) + 1)[:-1]
    assert all(part[0] == len(part) - 2 for part in parts)
    return [part[1:-1] for part in parts]


def test_a_results_score_is_what_the_training_network_gives_its_words(device):
    def scoring():
        source, words = h.data_layer("x", SIZE), h.data_layer("words", WORDS)
        h.inputs(source, words)
        embedded = h.embedding_layer(words, 2, param_attr=h.ParamAttr("table"))
        return h.recurrent_group(decode, [h.StaticInput(source), embedded], name="g")

    searcher, scorer = machine_of(searching, spread=2), machine_of(scoring, spread=2)
    values, starts = sequences([4, 0, 2, 3])
    found = searcher.forwardTest(batch_of((values, starts)))[0]
    results = results_in(found["id"])
    assert found["prob"].shape == (4, 3) and (np.diff(found["prob"]) <= 0).all()
    assert len({len(each) for each in results}) > 1
    for number, words in enumerate(results):
        source = values[starts[number // 3] : starts[number // 3 + 1]]
        fed = np.append(0, words[:-1])
        chances = scorer.forwardTest(batch_of((source, [0, len(source)]), (fed, [0, len(fed)])))
        total = np.log(chances[0]["value"][np.arange(len(words)), words]).sum()
        assert found["prob"].flat[number] == pytest.approx(total, abs=1e-4)


def test_the_shortcuts_change_no_result(monkeypatch):
    args = batch_of(sequences([4, 1, 2, 3]))
    fast = machine_of(searching, spread=2).forwardTest(args)[0]
    groups.step_by_step(monkeypatch)
    plain = machine_of(searching, spread=2).forwardTest(args)[0]
    np.testing.assert_array_equal(fast["id"], plain["id"])
    np.testing.assert_allclose(fast["prob"], plain["prob"], 1e-4)


def test_further_outputs_and_inner_layers_follow_each_result():
    def with_word(source, word):
        return decode(source, word), h.addto_layer(word, name="word")

    machine = machine_of(lambda: searching(with_word), spread=2)
    found, fed = machine.forwardTest(batch_of(sequences([4, 2])))
    results, table = results_in(found["id"]), buffers(machine)[0].reshape(WORDS, 2)
    before = np.concatenate([np.append(0, words[:-1]) for words in results])
    np.testing.assert_array_equal(fed["value"], table[before])
    weights = machine.getLayerOutput("a_softmax@g")
    sources = np.repeat([4, 4, 4, 2, 2, 2], [len(each) for each in results])
    np.testing.assert_array_equal(
        np.diff(weights.getSlotSequenceStartPositions(0).getData()), sources
    )


def test_a_memory_of_a_static_input_follows_its_sample():
    def remembering(source, word):
        earlier = h.memory(None, SIZE)
        earlier.set_input(h.last_seq(source))
        return decode(source, word), h.addto_layer(earlier)

    values, starts = sequences([4, 1, 2, 3])
    machine = machine_of(lambda: searching(remembering), spread=2)
    found, earlier = machine.forwardTest(batch_of((values, starts)))
    lasts = np.repeat(values[starts[1:] - 1], 3, axis=0)
    results = zip(results_in(found["id"]), lasts, strict=True)
    expected = [last * (step > 0) for words, last in results for step in range(len(words))]
    np.testing.assert_allclose(earlier["value"], expected, 1e-6)


def test_a_beam_may_be_wider_than_the_vocabulary():
    machine = machine_of(lambda: searching(beam_size=40, max_length=2))
    found = machine.forwardTest(batch_of(sequences([2])))[0]
    results = {tuple(each) for each in results_in(found["id"])}
    assert results - {(END,)} == {(a, b) for a in range(WORDS) for b in range(WORDS) if a != END}


def test_an_empty_batch_has_no_results():
    found = machine_of(searching).forwardTest(batch_of(sequences([])))[0]
    assert (found["id"].size, found["prob"].shape) == (0, (0, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_results_per_sample": 4}, "cannot find 4 results"),
        ({"step": lambda x, word: -1.0 * decode(x, word)}, "negative or NaN"),
    ],
)
def test_a_search_that_cannot_work_is_named(options, message):
    with pytest.raises(ValueError, match=f"layer 'g'.*{message}"):
        machine_of(lambda: searching(**options)).forwardTest(batch_of(sequences([2])))


def test_a_stored_model_with_ids_outside_its_vocabulary_is_refused():
    begins, ends = model_of(searching), model_of(searching)
    begins.sub_models[1].memories[1].boot_with_const_id = WORDS
    next(layer for layer in ends.layers if layer.type == "eos_id").eos_id = WORDS
    for model in (begins, ends):
        with pytest.raises(ValueError, match=r"layer 'g'.*id 6.* outside"):
            api.GradientMachine.createFromConfigProto(model)


def printed(tmp_path, dictionary, **options):
    def build():
        found = searching(beam_size=1, max_length=3)
        h.seqtext_printer_evaluator(found, str(result), dict_file=str(words), **options)
        return found

    words, result = tmp_path / "words.txt", tmp_path / "result.txt"
    words.write_bytes(dictionary)
    machine = machine_of(build, spread=2)
    machine.forwardTest(batch_of(sequences([4, 2])))
    machine.eval(machine.makeEvaluator())
    return result.read_bytes()


def test_a_dictionary_gives_the_same_words_however_it_was_saved(tmp_path):
    text = "".join(f"é{word}\n" for word in range(WORDS))
    clean = printed(tmp_path, text.encode())
    assert clean.startswith("0\t é".encode()) and clean.count(b"\n") == 2
    for saved in (text.replace("\n", " \r\n").encode("utf-8-sig"), text.strip().encode("utf-16")):
        assert printed(tmp_path, saved) == clean
    assert printed(tmp_path, text.encode("latin-1")).decode("latin-1") == clean.decode()
    assert printed(tmp_path, text.encode(), delimited=False) == clean.replace(b" ", b"")
    with pytest.raises(ValueError, match=r"has no word: .*words\.txt has 0 lines"):
        printed(tmp_path, b"")


def window(words, padding=False):
    return h.mixed_layer(input=h.context_projection(words, 3, -2, padding_attr=padding))


STATEFUL = {
    "recurrent": lambda words: h.recurrent_layer(words),
    "lstm": lambda words: h.simple_lstm(words, 2, lstm_cell_attr=h.ExtraAttr(drop_rate=0.3)),
    "gru": lambda words: h.simple_gru2(words, 2),
    "context": window,
    "learned_context": lambda words: window(words, h.ParamAttr(initial_std=1)),
}


def word_model(remember):
    def build():
        fixed, word = h.data_layer("x", SIZE), h.data_layer("word", WORDS)
        h.inputs(fixed, word)
        hidden = remember(h.fc_layer([fixed, h.embedding_layer(word, 2)], SIZE))
        return h.maxid_layer(h.fc_layer(hidden, WORDS, h.SoftmaxActivation(), "chances"))

    with flags.overridden(beam_size=3):
        return machine_of(build, spread=2)


@pytest.mark.parametrize("name", STATEFUL)
def test_a_generator_keeps_the_state_of_the_words_so_far(name):
    def chances(path):
        words = np.array([0, *path])
        cut = [0, len(words)]
        machine.forwardTest(batch_of((fixed.repeat(len(words), 0), cut), (words, cut)))
        return np.log(machine.getLayerOutputs("chances")["chances"]["value"][-1])

    machine, fixed = word_model(STATEFUL[name]), rows(1, 3)
    generator, args = machine.asSequenceGenerator(list("abcdef"), 0, END, 5), batch_of(fixed)
    expected = one_path_at_a_time(chances, 3, 5, prunes=False)
    for _ in range(2):
        found = generator.generateSequence(args)
        assert [tuple(found.getSequence(i)) for i in range(3)] == [path for _, path in expected]
        assert [found.getScore(i) for i in range(3)] == pytest.approx(
            [x for x, _ in expected], 1e-4
        )
    assert args.getSlotNum() == 2
    with pytest.raises(api.RangeError):
        found.getSentence(3)


def test_a_generator_names_what_it_cannot_use():
    machine, args = word_model(STATEFUL["gru"]), batch_of(rows(1, 0))
    for generator, given, message in (
        (machine.asSequenceGenerator(begin_id=WORDS), args, "begin id 6.*'word'"),
        (machine.asSequenceGenerator(end_id=WORDS), args, "end id 6"),
        (machine.asSequenceGenerator(), batch_of(rows(2, 0)), "'x' has 2 rows"),
        (machine.asSequenceGenerator(), batch_of(), "has 0 slots"),
        (machine_of(searching).asSequenceGenerator(), args, "first output is a maxid layer"),
    ):
        with pytest.raises(ValueError, match=message):
            generator.generateSequence(given)


def test_the_beam_size_of_a_generator_is_for_later_machines():
    with flags.overridden(beam_size=1):
        word_model(window).asSequenceGenerator(beam_size=4)
        assert flags.get("beam_size") == 4


@pytest.mark.parametrize(
    ("width", "count"), [(64, 1), (65, 3), (2000, 30), (300, 100), (9, 9), (9000, 2)]
)
def test_the_best_columns_of_a_wide_row(width, count, device):
    scores = np.random.default_rng(0).integers(-width // 4, width // 4, (5, width)).astype("f4")
    scores[3], scores[4] = 0, -np.abs(scores[4])
    ids = device.empty(5, count, np.dtype("i4"))
    device.kernels.top_columns(5, 1, ids, None, device.from_host(scores), width, count)
    np.testing.assert_array_equal(ids.read(), np.argsort(-scores, kind="stable")[:, :count])
