"""Amounts of a GPU's memory, as users write them."""

import contextlib
from numbers import Integral, Real

from dask.utils import parse_bytes

from headrace import DeviceError, _core

Size = int | float | str | None


def get_device_total_memory(device_index: int | str = 0) -> int | None:
    """The bytes of the GPU with this UUID, or this index in `nvidia-smi`. None if it shares the host's."""
    for gpu in _core.machine_gpus():
        if str(device_index) in (gpu.uuid, str(gpu.physical_index)):
            return gpu.memory
    raise DeviceError(f"NVML lists no GPU {device_index!r}; `headrace doctor` shows this machine's GPUs")


def read(name: str, size: Size) -> int | float | None:
    """Gives bytes as an int, a share of the GPU as a float, and None for 0. So 1 is a byte, and 1.0 all."""
    if size is None:
        return None
    value: object = size
    if isinstance(size, str) and any(map(str.isdigit, size)):
        for parse in int, float, parse_bytes:
            with contextlib.suppress(ValueError, OverflowError):
                value = parse(size)
                break
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value < 2**63:
        raise ValueError(
            f"{name} is {size!r}, but must be a number of bytes, a size such as '10GB', or a share of the "
            "GPU's memory such as 0.8"
        )
    is_share = not isinstance(value, Integral) and float(value) <= 1
    return (float(value) if is_share else int(float(value))) or None


def in_bytes(name: str, size: Size, total: int | None, multiple_of: int = 1) -> int | None:
    """`total` is the GPU's memory, if that is known."""
    amount = read(name, size)
    if isinstance(amount, float):
        if total is None:
            raise ValueError(f"{name} is a share, but NVML gives no size for the GPU's memory; give bytes")
        amount = int(amount * total)
    return None if amount is None else amount // multiple_of * multiple_of
