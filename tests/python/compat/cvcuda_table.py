"""Small inputs, and a way to list a call together with its `_into` form."""

import numpy as np
from cvcuda_support import Case, noise


def image(seed, channels=3, dtype=np.uint8):
    return noise(13, 18, channels, dtype=dtype, seed=seed)


BYTES, FLOATS, GREY, RGBA = image(0), image(1, dtype=np.float32), image(2, 1), image(3, 4)
BATCH = [image(4), noise(17, 11, 3)]


def to_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def column(put, values, dtype=np.float32):
    values = np.array(values, dtype)
    return put(values, "NC"[: values.ndim])


class Table:
    def __init__(self, cases):
        self.cases = cases

    def add(self, operator, name, source, arguments, reference, into=True):
        """`source` is an image, or a list for a batch. `arguments(cv, put)` may end with a dict of keywords.

        `reference` takes an image, and in a batch its index too.
        """
        batch = isinstance(source, list)

        def expected():
            if batch:
                return [np.atleast_3d(reference(x, i)).astype(x.dtype) for i, x in enumerate(source)]
            result = np.atleast_3d(reference(source))
            return result.astype(np.float32) if result.dtype.kind == "f" else result

        def call(cv, put, suffix="", *dst):
            args = list(arguments(cv, put))
            keywords = args.pop() if args and isinstance(args[-1], dict) else {}
            src = put.images(source) if batch else put(source, "HWC")
            return getattr(cv, operator + suffix)(*dst, src, *args, **keywords)

        def call_into(cv, put):
            dst = put.images([x * 0 for x in source]) if batch else put(source * 0, "HWC")
            call(cv, put, "_into", dst)
            return dst

        self.cases[f"{operator} {name}"] = Case(call, expected)
        if into:
            self.cases[f"{operator}_into {name}"] = Case(call_into, expected)
