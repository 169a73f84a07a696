"""Find people and places in made-up sentences, with a bidirectional GRU under a CRF.

The same names stand for both, so only the words around a name tell which it is.
"""

import numpy as np

from py_paddle import swig_paddle

from paddle import trainer_config_helpers as layers  # isort: skip (py_paddle provides it)
from paddle.trainer.config_parser import parse_config

from paddle_compat import Feeder, integer_value_sequence

WORDS = ["in", "said", "we", "met", "then", "it", "Jordan", "Florence", "Sydney", "Victoria"]
IN, SAID, FIRST_FILLER, FIRST_NAME = 0, 1, 2, 6
BEGIN_PERSON, IN_PERSON, BEGIN_PLACE, IN_PLACE, OUTSIDE = TAGS = range(5)


def sentences(count, seed):
    random = np.random.default_rng(seed)
    for _ in range(count):
        words, tags = [], []
        for _ in range(random.integers(1, 5)):
            fillers = random.integers(FIRST_FILLER, FIRST_NAME, random.integers(1, 4)).tolist()
            name = random.integers(FIRST_NAME, len(WORDS), random.integers(1, 4)).tolist()
            tags += [OUTSIDE] * len(fillers)
            if random.random() < 0.5:
                words += [*fillers, *name, SAID]
                tags += [BEGIN_PERSON, *[IN_PERSON] * (len(name) - 1), OUTSIDE]
            else:
                words += [*fillers, IN, *name]
                tags += [OUTSIDE, BEGIN_PLACE, *[IN_PLACE] * (len(name) - 1)]
        yield words, tags


def network():
    layers.settings(batch_size=50, learning_rate=1e-2, learning_method=layers.AdamOptimizer())
    words = layers.embedding_layer(layers.data_layer("words", len(WORDS)), size=16)
    tags = layers.data_layer("tags", len(TAGS))
    context = layers.bidirectional_gru(words, size=16, return_seq=True)
    scores = layers.fc_layer(context, len(TAGS), act=layers.LinearActivation())
    moves = layers.ParamAttr(name="moves")
    best_path = layers.crf_decoding_layer(scores, len(TAGS), param_attr=moves)
    layers.chunk_evaluator(best_path, tags, "IOB", num_chunk_types=2, name="names")
    layers.outputs(layers.crf_layer(scores, tags, len(TAGS), param_attr=moves))


swig_paddle.initPaddle("--dot_period=0")
config = parse_config(network)
machine = swig_paddle.GradientMachine.createFromConfigProto(config.model_config)
trainer = swig_paddle.Trainer.create(config, machine)
slots = [integer_value_sequence(len(WORDS)), integer_value_sequence(len(TAGS))]

trainer.startTrain()
trainer.startTrainPass()
for args in Feeder(sentences(4000, seed=0), slots, batch_size=50):
    trainer.trainOneDataBatch(args.num_samples, args)
trainer.finishTrain()

evaluator = machine.makeEvaluator()
for args in Feeder(sentences(500, seed=1), slots, batch_size=100):
    machine.forwardTest(args)
    machine.eval(evaluator)
print(f"test F1 {evaluator.getValue('names.F1-score'):.3f}")
