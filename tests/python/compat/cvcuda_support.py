"""Cases that run through our cvcuda and through the real one, and their inputs and outputs."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    """`run(cv, put)` gives a container, or several; `expected()` gives what `to_numpy` makes of that."""

    run: Callable
    expected: Callable


class Put:
    """Makes inputs for the module `cv` on `device`. The real module needs torch."""

    def __init__(self, cv, device):
        self.cv, self.device = cv, device

    def array(self, array):
        array = np.array(array, order="C")
        if self.device == "cpu":
            return array
        if not self.cv.__name__.startswith("headrace"):
            import torch

            return torch.as_tensor(array, device=self.device)
        import headrace as hr
        from headrace.compat.cvcuda import _buffers

        memory, dtype = _buffers.wrap(array)
        return _buffers.ExternalBuffer(hr.Tensor(memory).to(self.device), dtype)

    def __call__(self, array, layout=None):
        return self.cv.as_tensor(self.array(array), layout)

    def packed(self, rows):
        """A tensor of layout N, each of whose elements holds a row of int32."""
        count, width = np.shape(rows)
        array = self.array(np.int32(rows))
        if self.device == "cpu":
            return self.cv.as_tensor(array.view(",".join(["i4"] * width))[:, 0], "N")
        interface = array.__cuda_array_interface__ | {
            "shape": (count,),
            "strides": None,
            "typestr": f"{width}i4",
        }
        return self.cv.as_tensor(SimpleNamespace(__cuda_array_interface__=interface, owner=array), "N")

    def images(self, arrays, format=None):
        """An ImageBatchVarShape of HW or HWC arrays, or of CHW arrays with a planar format."""
        arrays = [self.array(array) for array in arrays]
        return self.cv.as_images(arrays) if format is None else self.cv.as_images(arrays, format)


def to_numpy(result):
    """An array for a Tensor, and a list for a batch or a sequence. An Image of one channel is HWC too."""
    kind = type(result).__name__
    if kind not in ("Tensor", "Image"):
        return [to_numpy(item) for item in result]
    buffer = result.cuda()
    if type(result).__module__.startswith("headrace"):
        array = np.array(buffer)
    else:
        import torch

        torch.cuda.synchronize()
        planes = buffer if isinstance(buffer, list) else [buffer]
        planes = [torch.as_tensor(plane, device="cuda").cpu().numpy() for plane in planes]
        array = np.stack([np.atleast_3d(one)[..., 0] for one in planes]) if len(planes) > 1 else planes[0]
    return np.atleast_3d(array) if kind == "Image" else array


def noise(*shape, dtype=np.uint8, seed=0):
    """Values from 0 to 255, or from 0 to 1 for floats."""
    values = np.random.default_rng([seed, *shape]).integers(0, 256, shape)
    return (values if dtype == np.uint8 else values / 255).astype(dtype)


def assert_close(got, expected, name=""):
    """Within one level: 1 for integers, and for floats 1/255 of 1 or of the largest value."""
    if isinstance(expected, list | tuple):
        assert len(got) == len(expected), name
        for one, other in zip(got, expected, strict=True):
            assert_close(one, other, name)
        return
    expected = np.atleast_3d(expected) if got.ndim == 3 else expected
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), name
    level = 1 if got.dtype.kind != "f" else max(1, np.abs(expected).max()) / 255
    np.testing.assert_allclose(got.astype(float), expected.astype(float), rtol=0, atol=level, err_msg=name)
