"""Inputs for the geometry operators, and ways to list a call in each of its forms."""

from functools import partial

import numpy as np
from cvcuda_support import Case

BORDERS = ["CONSTANT", "REPLICATE", "REFLECT", "WRAP", "REFLECT101"]
SAMPLERS = ["NEAREST", "LINEAR", "CUBIC"]
FILL = [200.0, 30.0, 90.0, 7.0]
RANDOM = np.random.default_rng(5)


def noise(height, width, channels=3):
    return RANDOM.integers(0, 256, (height, width, channels), dtype=np.uint8)


RGB = noise(23, 31)
PAIR = [RGB, noise(23, 31)]
RAGGED = [RGB, noise(17, 14)]
KINDS = {
    "rgb": RGB,
    "grey": noise(23, 31, 1),
    "rgba": noise(23, 31, 4),
    "float": np.float32(noise(23, 31)) / 2,
}
SIZES = [(12, 10), (22, 26)]


def _add(cases, name, run, expected, **arguments):
    assert name not in cases
    cases[name] = Case(partial(run, **arguments), partial(expected, **arguments))


def planar(images):
    return np.ascontiguousarray(np.moveaxis(images, -1, -3))


def blank_images(put, sizes):
    return put.images([np.zeros((height, width, 3), np.uint8) for width, height in sizes])


def _add_tensor_forms(cases, name, call, call_into, expected):
    """`call(cv, src, shape)` and `call_into(cv, dst, src)`, in each layout and for each kind of pixel."""
    arrange = {
        "HWC": lambda images: images[0],
        "NHWC": np.stack,
        "CHW": lambda images: planar(images[0]),
        "NCHW": lambda images: planar(np.stack(images)),
    }
    forms = [(layout, layout, PAIR) for layout in arrange]
    forms += [(kind, "HWC", [image]) for kind, image in KINDS.items() if kind != "rgb"]
    for label, layout, images in forms:

        def want(layout=layout, images=images):
            return arrange[layout]([np.atleast_3d(expected(image)) for image in images])

        def run(cv, put, layout=layout, images=images, want=want):
            return call(cv, put(arrange[layout](images), layout), want().shape)

        def run_into(cv, put, layout=layout, images=images, want=want):
            return call_into(cv, put(np.zeros_like(want()), layout), put(arrange[layout](images), layout))

        cases[f"{name} {label}"] = Case(run, want)
        if label in ("NHWC", "float"):
            cases[f"{name} into {label}"] = Case(run_into, want)


def _add_batch_forms(cases, name, operator, arguments, expected, sizes=None):
    """`arguments(cv, put)` are the keywords of both forms. `sizes` are those of the first form alone."""

    def run_into(cv, put):
        dst = blank_images(put, [image.shape[1::-1] for image in expected()])
        return getattr(cv, f"{operator}_into")(dst, put.images(RAGGED), **arguments(cv, put))

    def run(cv, put):
        return getattr(cv, operator)(put.images(RAGGED), **(sizes or {}), **arguments(cv, put))

    cases[f"{name} batch"] = Case(run, expected)
    cases[f"{name} batch into"] = Case(run_into, expected)


def adders(cases):
    """The three ways to add to the table `cases`."""
    return [partial(function, cases) for function in (_add, _add_tensor_forms, _add_batch_forms)]
