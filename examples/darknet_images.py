"""Train on a darknet list of image paths, whose labels are part of their names.

Some of the MNIST digits of the `demo` extra are first saved as PNG files (extra `images`).
"""

import os
import tempfile
from pathlib import Path

from PIL import Image

from py_paddle import swig_paddle

from paddle.trainer.config_parser import parse_config  # isort: skip (py_paddle provides it)
from paddle import trainer_config_helpers as layers

from paddle_compat import datasets
from paddle_compat.providers import darknet

SIDE = 14


def save_images():
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    paths = []
    for pixels, label in datasets.read_digits("test"):
        paths.append(f"{len(paths)}_{names[label]}.png")
        Image.fromarray(pixels.reshape(28, 28)).save(paths[-1])
    Path("images.list").write_text("\n".join(paths))
    Path("labels.list").write_text("\n".join(names))


def network():
    layers.settings(batch_size=50, learning_rate=2e-3, learning_method=layers.AdamOptimizer())
    pixels = layers.data_layer("pixels", 3 * SIDE * SIDE)
    hidden = layers.fc_layer(pixels, 64, act=layers.ReluActivation())
    scores = layers.fc_layer(hidden, 10, act=layers.SoftmaxActivation())
    layers.outputs(layers.classification_cost(scores, layers.data_layer("label", 10)))


home = os.getcwd()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)  # A label may match anywhere in a path, so the paths are kept short.
    save_images()
    labels = darknet.get_labels("labels.list")
    everything = darknet.load_data_image_pathfile("images.list", labels, 10, SIDE, SIDE)
    os.chdir(home)
darknet.normalize_data_rows(everything)
train, test = darknet.split_data(everything, 0, 5)

swig_paddle.initPaddle("--use_gpu=0", "--dot_period=0")
config = parse_config(network)
machine = swig_paddle.GradientMachine.createFromConfigProto(config.model_config)
trainer = swig_paddle.Trainer.create(config, machine)
trainer.startTrain()
trainer.startTrainPass()
for step in range(300):
    batch = darknet.get_random_batch(train, 50, rng=step)
    trainer.trainOneDataBatch(50, darknet.to_arguments(batch))
trainer.finishTrainPass()
trainer.finishTrain()

evaluator = machine.makeEvaluator()
for args in darknet.iter_arguments(test, 64):
    machine.forwardTest(args)
    machine.eval(evaluator)
print(f"test accuracy {1 - evaluator.getValue('classification_error_evaluator'):.3f}")
