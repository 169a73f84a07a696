"""Groups of many shapes, batches for them, and a way to run them with no shortcut."""

import numpy as np

from paddle_compat.config import helpers as h
from paddle_compat.nn.groups import staged, step
from support.networks import batch_of, learned

SIZE = 3


def step_by_step(monkeypatch):
    """Machines made from now on run every layer of a group in its loop, as the config has it."""
    monkeypatch.setattr(staged, "speed_up", lambda layers: None)
    monkeypatch.setattr(step, "_SAMPLEWISE", {"boot"})


def starts(lengths):
    return np.append(0, np.cumsum(lengths, dtype=int))


def rows(count, seed):
    return np.random.default_rng(seed).normal(size=(count, SIZE))


def sequences(lengths, seed=0):
    return rows(sum(lengths), seed), starts(lengths)


def nested(lengths, seed=0):
    """`lengths` has a list for each sample."""
    parts = [length for sample in lengths for length in sample]
    return rows(sum(parts), seed), starts([sum(each) for each in lengths]), starts(parts)


def recur(*inputs, name="state", size=SIZE, **memory):
    return h.fc_layer([*inputs, h.memory(name, size, **memory)], size, name=name)


def cell(size, gates, *inputs):
    return h.fc_layer(list(inputs), gates * size, h.LinearActivation())


def stacked_cells(x, other, fixed):
    def both(t):
        first = h.gru_unit(cell(2, 3, t))
        return first, h.lstmemory_unit(cell(2, 4, first), input_proj_bias_attr=True)

    return h.concat_layer(h.recurrent_group(both, x, reverse=True))


def booted_cells(x, other, fixed):
    def lstm_after_gru(t):
        return h.lstmemory_unit(cell(2, 4, h.gru_unit(cell(SIZE, 3, t), fixed)))

    return h.recurrent_group(lstm_after_gru, x)


def cell_state_read_at_every_step(x, other, fixed):
    def one(t):
        output = h.lstmemory_unit(cell(2, 4, t), name="unit")
        return h.fc_layer([h.get_output_layer(output, "state"), output], 2)

    return h.recurrent_group(one, x)


def attending(attend, remembers=True):
    def build(x, other, fixed):
        def one(t, source, constant):
            query = h.memory("state", SIZE, boot_layer=fixed) if remembers else t
            context = attend(source, h.fc_layer(source, SIZE), query)
            return h.fc_layer([t, context, h.fc_layer(constant, 2), query], SIZE, name="state")

        return h.recurrent_group(one, [x, h.StaticInput(other), h.StaticInput(fixed)])

    return build


def heads(kind):
    return lambda values, keys, query: h.multi_head_attention(query, keys, values, 2, 2, 2, kind)


def chained_memories(x, other, fixed):
    def one(t):
        last, older = h.memory(None, SIZE, boot_layer=fixed), h.memory(None, SIZE, boot_bias=True)
        last.set_input(t)
        older.set_input(last)
        return older, recur(last, older)

    return h.concat_layer(h.recurrent_group(one, x))


def sequence_at_each_step(x, other, fixed):
    def one(t, source):
        before = h.memory("whole", SIZE, boot_layer=other)
        return h.fc_layer([before, source, h.expand_layer(t, source)], SIZE, name="whole")

    return h.recurrent_group(one, [x, h.StaticInput(other)], reverse=True)


def nothing_to_loop_over(x, other, fixed):
    def one(t, constant):
        return h.fc_layer([t, constant], 2), h.fc_layer(constant, 2)

    return h.concat_layer(h.recurrent_group(one, [x, h.StaticInput(fixed)]))


def group_over_a_static_sequence(x, other, fixed):
    def one(t, source):
        before = h.memory("summary", SIZE)
        inner = h.recurrent_group(
            lambda word, now: recur(word, now, boot_layer=before), [source, h.StaticInput(t)]
        )
        return h.addto_layer(
            [h.last_seq(inner), h.first_seq(h.simple_gru(source, SIZE))], name="summary"
        )

    return h.recurrent_group(one, [x, h.StaticInput(other)])


# Each takes two sequences and a plain vector.
OVER_SEQUENCES = {
    "stacked_cells": stacked_cells,
    "booted_cells": booted_cells,
    "lstm_group": lambda x, other, fixed: h.lstmemory_group(cell(2, 4, x), reverse=True),
    "naive_gru": lambda x, other, fixed: h.simple_gru(x, 2, naive=True),
    "cell_state": cell_state_read_at_every_step,
    "additive": attending(h.simple_attention),
    "additive_without_memory": attending(h.simple_attention, remembers=False),
    "dot_product": attending(h.dot_product_attention),
    "dot_product_heads": attending(heads("dot-product attention")),
    "additive_heads": attending(heads("additive attention")),
    "chained_memories": chained_memories,
    "sequence_at_each_step": sequence_at_each_step,
    "no_loop": nothing_to_loop_over,
    "inner_group": group_over_a_static_sequence,
}


def hierarchy(x, other, fixed, reverse=False, remembers=True):
    def outer(part, row, constant):
        boot = h.memory("summary", SIZE, boot_layer=fixed) if remembers else constant
        words = h.recurrent_group(lambda t: recur(t, boot_layer=boot), part, reverse=not reverse)
        return words, h.fc_layer([h.last_seq(words), row], SIZE, name="summary")

    words, summaries = h.recurrent_group(outer, [x, other, fixed], reverse=reverse)
    return h.concat_layer([h.last_seq(words, agg_level="seq"), summaries])


# Each takes a nested sequence, a sequence with a row for each of its parts, and a plain vector.
OVER_PARTS = {
    "hierarchy": hierarchy,
    "reversed_hierarchy": lambda *slots: hierarchy(*slots, reverse=True),
    "independent_parts": lambda *slots: hierarchy(*slots, remembers=False),
}
GROUPS = OVER_SEQUENCES | OVER_PARTS


def network(name, finish=lambda layer: layer):
    def build():
        layers = [h.data_layer(each, SIZE) for each in ("x", "other", "fixed")]
        h.inputs(layers)
        return finish(GROUPS[name](*map(learned, layers)))

    return build


def batch_for(name, lengths=(2, 0, 5, 1, 5)):
    if name in OVER_PARTS:
        parts = [[1 + (length + part) % 3 for part in range(length)] for length in lengths]
        first, second = nested(parts), sequences(lengths, 1)
    else:
        first, second = sequences(lengths), sequences([(3 + x) % 4 for x in lengths], 1)
    return batch_of(first, second, rows(len(lengths), 2))
