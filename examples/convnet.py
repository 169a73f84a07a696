"""Train a small convolutional network on 28 x 28 grey images in ten classes.

python convnet.py           a few seconds on 5,000 digits, which come with the `demo` extra
python convnet.py FOLDER    on MNIST-style files; Fashion-MNIST reaches about 0.91
"""

import argparse

from paddle_compat import Feeder, datasets, swig_paddle

from paddle import trainer_config_helpers as layers  # isort: skip (paddle_compat provides it)
from paddle.trainer.config_parser import parse_config  # isort: skip


def network() -> None:
    layers.settings(
        batch_size=100,
        learning_method=layers.AdamOptimizer(),
        learning_rate=2e-3,
        learning_rate_schedule="pass_manual",
        learning_rate_args="2:1.0,3:0.2",
    )
    hidden = layers.data_layer("pixels", 28 * 28)
    for channels, filters in [(1, 16), (16, 32)]:
        hidden = layers.img_conv_layer(
            hidden, 5, filters, num_channels=channels, act=layers.LinearActivation()
        )
        hidden = layers.img_pool_layer(hidden, 2, stride=2)
        hidden = layers.batch_norm_layer(hidden, act=layers.ReluActivation())
    hidden = layers.fc_layer(hidden, 128, act=layers.ReluActivation())
    scores = layers.fc_layer(hidden, 10, act=layers.SoftmaxActivation())
    layers.outputs(layers.classification_cost(scores, layers.data_layer("label", 10)))


def accuracy(machine: swig_paddle.GradientMachine, batches: Feeder) -> float:
    evaluator = machine.makeEvaluator()
    for args in batches:
        machine.forwardTest(args)
        machine.eval(evaluator)
    return 1 - evaluator.getValue("classification_error_evaluator")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--gpu", action="store_true")
    options = parser.parse_args()
    if options.folder:
        train, test = datasets.read_train_test(options.folder)
    else:
        train, test = datasets.read_digits("train"), datasets.read_digits("test")

    swig_paddle.initPaddle(f"--use_gpu={options.gpu:d}", "--seed=1", "--dot_period=0")
    config = parse_config(network)
    machine = swig_paddle.GradientMachine.createFromConfigProto(config.model_config)
    trainer = swig_paddle.Trainer.create(config, machine)
    batches = Feeder(train.scaled(), train.input_types, batch_size=100, shuffle=10_000, seed=1)
    test_batches = Feeder(test.scaled(), train.input_types, batch_size=100)

    trainer.startTrain()
    for _ in range(4 if options.folder else 2):
        trainer.startTrainPass()
        for args in batches:
            trainer.trainOneDataBatch(args.getBatchSize(), args)
        trainer.finishTrainPass()
        print(f"test accuracy {accuracy(machine, test_batches):.3f}")
    trainer.finishTrain()


if __name__ == "__main__":
    main()
