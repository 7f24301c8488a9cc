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
    - `verify` makes that many of each loader's first batches both ways, and says whether they are equal.
    """
    if type(verify) is not int or verify < 0:
        raise ValueError(f"install: verify is {verify!r}; pass a number of batches")
    os.environ.update(_headrace_exec.variables(bool(strict), bool(allow_rounding), verify))
    _headrace_exec.start()
