"""`headrace.install`. `_headrace_exec` calls `headrace._exec` once there is a library to hook."""

import os

import _headrace_exec


def install(*, strict: bool = False, allow_rounding: bool = False, verify: int = 0) -> None:
    """Does what `headrace exec` does, from the first line of a script or notebook.

    From then on, the images of every `torch.utils.data.DataLoader` are decoded and transformed on the GPU
    that its batches are moved to. The batches are the same, bit for bit. Processes that the script starts are
    covered too. A later call changes the options, from each loader's next pass.

    - `strict` raises where a sample's pixels are made on the host, or where a loader's images never passed
      through Headrace.
    - `allow_rounding` keeps lazy the few calls that Headrace can only match within one level.
    - `verify` makes that many of each loader's first batches both ways, and says whether they are equal. It
      runs the Dataset in two forked copies too, so whatever that writes to files is written three times.

    Headrace steps aside where it would not help:

    - Without a GPU, or where the script reads its batches on the CPU, the workers make the pixels.
    - If under a tenth of the images stay lazy, or batches are timed to be faster without Headrace, it stops
      recording, and tries again now and then.
    - A file that is damaged, or not JPEG, PNG or WebP, is left to the library that opened it. `strict` allows
      that, once some image has been lazy.
    - Headrace uses only the GPU memory that earlier steps have left free, so a loader's first two batches are
      made on the CPU. When memory is short, it prepares fewer batches ahead, and at last makes them on the
      CPU. It cannot give memory back within a step that suddenly needs all the rest.

    A script can notice these things:

    - Where there is a GPU, `type(images)` is a subclass of `torch.Tensor` until the batch is moved.
    - In a Dataset's functions, a test such as `type(image) is np.ndarray` or `"PIL" in str(type(image))` gets
      the real value. It sees the lazy one if the type is passed on, or is compared with a class that an
      argument or an attribute holds.
    - An image can still be read after its file was closed, where Pillow would raise.
    - If some code refuses a lazy array, Headrace rewinds the random generators and the Dataset's attributes,
      and fetches that batch again without recording. Other effects, as on a log, then happen twice.
    - An `IterableDataset`, or a Dataset that holds an iterator or a queue, cannot be rewound. So its NumPy
      arrays are real, unless `strict` is set. Its Pillow images and tensors are still lazy. With an
      `IterableDataset`, torchdata's `StatefulDataLoader` is not made faster.
    - Before Python 3.12, Headrace needs a trace function to see a refusal that the Dataset catches. That
      slows the Dataset's Python, and under a debugger its arrays are real. A Dataset without lazy arrays is
      watched only now and then, so a test of type in a function that seldom runs can be missed.
    - A process that gets its own environment needs HEADRACE_EXEC and PYTHONPATH in it.
    """
    if type(verify) is not int or verify < 0:
        raise ValueError(f"install: verify is {verify!r}; pass a number of batches")
    os.environ.update(_headrace_exec.variables(bool(strict), bool(allow_rounding), verify))
    _headrace_exec.start()
