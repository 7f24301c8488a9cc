"""What the compiled module asks of torch and CuPy, where the program has started them. It imports neither."""

import contextlib
import sys
from typing import Any


def _torch() -> Any:
    """`torch.cuda`, or None. Another thread may be in the middle of importing it."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if hasattr(cuda, "is_initialized") and cuda.is_initialized() else None  # type: ignore[union-attr]


def _cupy() -> Any:
    cupy = sys.modules.get("cupy")
    return cupy if hasattr(cupy, "get_default_memory_pool") else None


def capsule_of(array: Any, ordinal: int | None, stream: int) -> Any:
    """An array's DLPack capsule. One on GPU `ordinal` is ready on `stream`."""
    options = {} if ordinal is None else {"stream": stream}
    # torch exports only from its current GPU, which is a variable of its own in each thread.
    with cuda.device(ordinal) if ordinal is not None and (cuda := _torch()) else contextlib.nullcontext():
        try:
            return array.__dlpack__(max_version=(1, 0), **options)
        except TypeError:
            return array.__dlpack__(**options)


def current_streams(ordinal: int) -> list[int]:
    """The streams on which the libraries would now use an array on this GPU."""
    streams = [cuda.current_stream(ordinal).cuda_stream] if (cuda := _torch()) else []
    if cupy := _cupy():
        with contextlib.suppress(RuntimeError, TypeError):  # CuPy may be too old, or not suit the driver.
            streams.append(cupy.cuda.get_current_stream(ordinal).ptr)
    return streams


def free_idle_memory(ordinal: int) -> None:
    """The GPU's context is current, which is how CuPy knows the device."""
    # Some versions of torch refuse during a graph capture.
    with contextlib.suppress(RuntimeError):
        if cuda := _torch():
            with cuda.device(ordinal):
                cuda.empty_cache()
    with contextlib.suppress(RuntimeError):
        if cupy := _cupy():
            cupy.get_default_memory_pool().free_all_blocks()


def is_left_current(ordinal: int) -> bool:
    """Whether this GPU's context is current only because torch used it last."""
    return (cuda := _torch()) is not None and cuda.current_device() != ordinal
