"""Learn to rewrite dates, such as "3 march 1987" to "1987-03-03", with an attention model.

It trains a recurrent group, generates with a beam search, and draws where the model looked.
"""

import datetime

import numpy as np
from matplotlib.figure import Figure

from py_paddle import DataProviderConverter, swig_paddle

from paddle import trainer_config_helpers as layers  # isort: skip (py_paddle provides it)
from paddle.trainer.config_parser import parse_config

from paddle_compat import Feeder, integer_value_sequence

LETTERS = "<>0123456789abcdefghijklmnopqrstuvwxyz ,./-"
BEGIN, END, SIZE = 0, 1, 48
MONTHS = "january february march april may june july august september october november december"
FORMS = ("{d} {month} {y}", "{month} {d}, {y}", "{d}.{m}.{y}", "{m}/{d}/{y}", "{d} {month:.3} {y}")
TEXT = integer_value_sequence(len(LETTERS))


def dates(days, random):
    """Each day in one of the forms, and in the wanted one."""
    for day in days:
        date = datetime.date(1900, 1, 1) + datetime.timedelta(int(day))
        parts = {"d": date.day, "m": date.month, "y": date.year}
        written = random.choice(FORMS).format(month=MONTHS.split()[date.month - 1], **parts)
        yield written, date.isoformat()


def ids(text):
    return [LETTERS.index(letter) for letter in text]


def encoder():
    letters = layers.embedding_layer(layers.data_layer("source", len(LETTERS)), size=24)
    encoded = layers.bidirectional_gru(letters, size=SIZE, return_seq=True)
    keys = layers.fc_layer(encoded, SIZE, act=layers.LinearActivation())
    return [layers.StaticInput(encoded), layers.StaticInput(keys)]


def decoder_step(encoded, keys, letter):
    """From the letter before, the chances of the next. Both networks share it, and its names."""
    state = layers.memory("state", SIZE)
    context = layers.simple_attention(encoded, keys, state, name="attention")
    gates = layers.fc_layer([context, letter], 3 * SIZE, layers.LinearActivation(), "gates")
    state = layers.gru_step_layer(gates, state, name="state")
    return layers.fc_layer(state, len(LETTERS), layers.SoftmaxActivation(), "chances")


def learning():
    layers.settings(batch_size=50, learning_rate=5e-3, learning_method=layers.AdamOptimizer())
    source = encoder()
    before = layers.data_layer("before", len(LETTERS))
    before = layers.embedding_layer(before, size=16, param_attr=layers.ParamAttr(name="letters"))
    chances = layers.recurrent_group(decoder_step, [*source, before], name="decoder")
    layers.outputs(layers.classification_cost(chances, layers.data_layer("next", len(LETTERS))))


def generating():
    inputs = [*encoder(), layers.GeneratedInput(len(LETTERS), "letters", embedding_size=16)]
    options = {"beam_size": 3, "max_length": 12, "num_results_per_sample": 1, "name": "decoder"}
    layers.outputs(layers.beam_search(decoder_step, inputs, BEGIN, END, **options))


def train(pairs):
    config = parse_config(learning)
    machine = swig_paddle.GradientMachine.createFromConfigProto(config.model_config)
    trainer = swig_paddle.Trainer.create(config, machine)
    samples = ((ids(text), [BEGIN, *ids(date)], [*ids(date), END]) for text, date in pairs)
    trainer.startTrain()
    trainer.startTrainPass()
    for args in Feeder(samples, [TEXT] * 3, batch_size=50):
        trainer.trainOneDataBatch(args.num_samples, args)
    trainer.finishTrain()
    return {each.getName(): each for each in machine.getParameters()}


def rewrite(machine, texts):
    out = swig_paddle.Arguments.createArguments(0)
    args = DataProviderConverter([TEXT])([(ids(text),) for text in texts])
    machine.forward(args, out, swig_paddle.PASS_TEST)
    letters = "".join(LETTERS[each] for each in out.getSlotIds(0).getData())
    starts = out.getSlotSequenceStartPositions(0).getData()
    return [letters[starts[i] : starts[i + 1]] for i in range(len(texts))]


def draw_attention(machine, text, path):
    [result] = rewrite(machine, [text])
    name = "attention_softmax@decoder"
    weights = machine.getLayerOutputs(name)[name]["value"].reshape(len(result), len(text))
    axes = Figure(figsize=(6, 4), layout="tight").subplots()
    axes.imshow(weights, cmap="Blues")
    axes.set_xticks(range(len(text)), list(text))
    axes.set_yticks(range(len(result)), list(result))
    axes.set(xlabel="read", ylabel="written")
    axes.figure.savefig(path)


swig_paddle.initPaddle("--dot_period=0", "--log_period=100")
random = np.random.default_rng(0)
days = random.permutation(150 * 365)
trained = train(dates(days[:20_000], random))

searcher = swig_paddle.GradientMachine.createFromConfigProto(parse_config(generating).model_config)
for parameter in searcher.getParameters():
    values = trained[parameter.getName()].getBuf(swig_paddle.PARAMETER_VALUE)
    parameter.getBuf(swig_paddle.PARAMETER_VALUE).copyFrom(values)

texts, wanted = zip(*dates(days[-1000:], random), strict=True)
found = [each.removesuffix(">") for each in rewrite(searcher, texts)]
for text, result in zip(texts[:5], found, strict=False):
    print(f"{text:>20} -> {result}")
print(f"{np.mean(np.array(found) == np.array(wanted)):.1%} of 1,000 held-out dates exactly right")
draw_attention(searcher, "september 24, 1987", "attention.png")
print("its attention is drawn in attention.png")
