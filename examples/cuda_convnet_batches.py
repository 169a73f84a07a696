"""Classify by the nearest class mean, with cuda-convnet's two kinds of `DataProvider`.

The MNIST digits of the `demo` extra are first saved as a folder of CIFAR-sized batches.
"""

import pickle
import tempfile
from pathlib import Path

import numpy as np

from paddle_compat import datasets
from paddle_compat.providers.convnet import Data, minibatch, multiview_cost
from paddle_compat.providers.convnet.data import DataProvider

pixels, digits = datasets.read_digits().arrays()
images = np.pad(pixels.reshape(-1, 1, 28, 28), [(0, 0), (0, 0), (2, 2), (2, 2)]).repeat(3, axis=1)
columns = images.reshape(-1, 3072).T

with tempfile.TemporaryDirectory() as folder:
    meta = {"label_names": list("0123456789"), "data_mean": columns.mean(axis=1), "num_vis": 3072}
    Path(folder, "batches.meta").write_bytes(pickle.dumps(meta))
    for number in range(5):
        batch = {"data": columns[:, number::5], "labels": digits[number::5].tolist()}
        Path(folder, f"data_batch_{number + 1}").write_bytes(pickle.dumps(batch))

    cropping = {"type": "cifar-cropped", "dp_params": {"crop_border": 1, "multiview_test": False}}
    train = DataProvider.get_instance(folder, [1, 2, 3, 4], rng=0, **cropping)
    test = DataProvider.get_instance(folder, [5], test=True, **cropping)

classes = train.get_num_classes()
sums, counts = np.zeros((classes, train.get_data_dims())), np.zeros((classes, 1))
cutter = minibatch.DataProvider(128)
while train.curr_epoch == 1:
    epoch, batchnum, matrices = train.get_next_batch()
    cutter.setData(Data(matrices))
    for index in range(cutter.getNumMinibatches()):
        data, labels = cutter.getMinibatch(index).getData()
        is_member = labels == np.arange(classes)[:, None]
        sums += is_member @ data.T
        counts += is_member.sum(axis=1, keepdims=True)

data, labels = test.get_next_batch()[2]
means = sums / counts / 255
closeness = means @ data / 255 - (means**2).sum(axis=1, keepdims=True) / 2
likelihoods = np.exp((closeness - closeness.max(axis=0)) / 10)
cost, errors = multiview_cost(labels, likelihoods / likelihoods.sum(axis=0), test.data_mult)
print(f"cost per case {cost / labels.size:.3f}, test accuracy {1 - errors / labels.size:.3f}")
