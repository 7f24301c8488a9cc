"""Small batches with known pixels, and what tests of tensors share."""

import io
import pickle

import headrace as hr
import numpy as np
import PIL.Image
from headrace import _core
from simulation import assert_clean
from support import encode, noise_photo


def sample(seed=0, count=2, size=(24, 16)):
    """A batch of resized JPEGs, and Pillow's pixels for it as NCHW."""
    files = [encode(noise_photo(40, 32, seed * 100 + i)) for i in range(count)]
    pixels = np.stack([PIL.Image.open(io.BytesIO(file)).resize(size) for file in files])
    return hr.Batch(files).resize(size), np.ascontiguousarray(pixels.transpose(0, 3, 1, 2))


def assert_holds(tensor, expected):
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


def address(tensor):
    return tensor.__cuda_array_interface__["data"][0]


class Interface:
    """Shows only `__cuda_array_interface__` of an array, so that DLPack is not used."""

    def __init__(self, array):
        self.array = array

    @property
    def __cuda_array_interface__(self):
        return self.array.__cuda_array_interface__


def send_sample(connection, device):
    """In a child: sends a tensor, and ends when told that it has arrived."""
    connection.send(hr.stack(sample()[0], device=device))
    connection.recv()


def report(connection):
    """In a child: answers each tensor with its device, its values and itself, or with the error."""
    while True:
        try:
            tensor = connection.recv()
        except hr.DeviceError as error:
            connection.send(str(error))
            continue
        if tensor is None:
            return
        connection.send((str(tensor.device), tensor.numpy(), tensor))


def computed(stored, device):
    """The HWC pixels of a pickled list of `_core.Batch`. A process that only runs this needs no torch."""
    batches = pickle.loads(stored)
    return [
        one.numpy() for batch in batches for one in _core.compute(batch, device, None, None, "HWC", "raise")
    ]


def stacked_on_the_gpu(*batches):
    """For `simulation.run`, with one GPU."""
    stacked = [hr.stack(batch, device=0).numpy() for batch in batches]
    assert_clean([0])
    return stacked
