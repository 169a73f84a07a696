"""Writers of the data formats, independent of the readers under test."""

import io
import pickle
import struct
import tarfile
import tracemalloc
from contextlib import contextmanager

import numpy as np

IDX_CODES = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def random_bytes(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def idx_bytes(values, dtype="u1", shape=None):
    array = np.asarray(values).astype(">" + dtype)
    shape = shape or array.shape
    return (
        struct.pack(f">HBB{len(shape)}I", 0, IDX_CODES[dtype], len(shape), *shape) + array.tobytes()
    )


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def cifar_bytes(pixels, *labels):
    return np.column_stack([*labels, pixels]).astype(np.uint8).tobytes()


def tar_bytes(files, mode="w:gz"):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode=mode) as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


class _Python2Pickler(pickle._Pickler):
    """Writes text and bytes alike as Python 2's `str`, and NumPy's names as they were then."""

    def save(self, value, save_persistent_id=True):
        if isinstance(value, str | bytes):
            raw = value.encode("latin1") if isinstance(value, str) else value
            self.write(pickle.BINSTRING + struct.pack("<i", len(raw)) + raw)
        else:
            super().save(value, save_persistent_id)


def python2_pickle(value):
    file = io.BytesIO()
    _Python2Pickler(file, protocol=2).dump(value)
    return file.getvalue().replace(b"cnumpy._core.", b"cnumpy.core.")


def write_image(path, pixels):
    """Lossless whatever the name says, so that tests can compare exactly."""
    from PIL import Image

    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, format="PNG", compress_level=0)
    return path


def write_batch_folder(folder, batches, mean=None, **meta):
    """`batches` maps a file's number to `(data in columns, labels)`."""
    size = len(next(iter(batches.values()))[0])
    mean = np.zeros(size) if mean is None else mean
    meta = {"num_vis": size, "label_names": list("abcde"), "data_mean": mean[:, None], **meta}
    write(folder / "batches.meta", python2_pickle(meta))
    for number, (data, labels) in batches.items():
        write(folder / f"data_batch_{number}", python2_pickle({"data": data, "labels": labels}))
    return folder


def example_v():
    """The two cases and the mean of the worked example of ten views."""
    rows = np.arange(3072)
    return ((rows[:, None] + 7 * np.arange(2)) % 251).astype(np.uint8), (rows % 32).astype(float)


def samples_of(reader):
    return [tuple(np.asarray(field).tolist() for field in sample) for sample in reader()]


@contextmanager
def memory_cap(megabytes):
    """Fails if the block ever holds more. NumPy reports its arrays too, touched or not."""
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < megabytes << 20, f"{peak >> 20} MB were in use"
