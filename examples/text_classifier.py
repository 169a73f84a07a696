"""Classify made-up reviews with an LSTM, from sequence slots and without padding.

A review's mood is that of its last strong word, reversed if "not" comes just before that word.
So a bag of words cannot learn it.
"""

import numpy as np

from py_paddle import swig_paddle

from paddle import trainer_config_helpers as layers  # isort: skip (py_paddle provides it)
from paddle.trainer.config_parser import parse_config

from paddle_compat import Feeder, integer_value, integer_value_sequence

WORDS = ["not", "dull", "bad", "good", "great", "the", "film", "plot", "was", "very", "and", "a"]
NOT, LAST_BAD, LAST_STRONG = 0, 2, 4


def reviews(count, seed):
    random = np.random.default_rng(seed)
    while count:
        words = random.integers(len(WORDS), size=random.integers(3, 30))
        strong = np.flatnonzero((words > NOT) & (words <= LAST_STRONG))
        if len(strong) and strong[-1] > 0:
            last = strong[-1]
            yield words, int((words[last] > LAST_BAD) != (words[last - 1] == NOT))
            count -= 1


def network():
    layers.settings(batch_size=50, learning_rate=2e-2, learning_method=layers.AdamOptimizer())
    words = layers.embedding_layer(layers.data_layer("words", len(WORDS)), size=16)
    summary = layers.last_seq(layers.simple_lstm(words, size=32))
    mood = layers.fc_layer(summary, 2, act=layers.SoftmaxActivation())
    layers.outputs(layers.classification_cost(mood, layers.data_layer("mood", 2)))


swig_paddle.initPaddle("--dot_period=0")
config = parse_config(network)
machine = swig_paddle.GradientMachine.createFromConfigProto(config.model_config)
trainer = swig_paddle.Trainer.create(config, machine)
slots = [integer_value_sequence(len(WORDS)), integer_value(2)]

trainer.startTrain()
trainer.startTrainPass()
for args in Feeder(reviews(8000, seed=0), slots, batch_size=50):
    trainer.trainOneDataBatch(args.num_samples, args)
trainer.finishTrain()

evaluator = machine.makeEvaluator()
for args in Feeder(reviews(1000, seed=1), slots, batch_size=100):
    machine.forwardTest(args)
    machine.eval(evaluator)
print(f"test accuracy {1 - evaluator.getValue('classification_error_evaluator'):.3f}")
