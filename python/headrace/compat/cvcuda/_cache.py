"""CV-CUDA's cache of containers, whose counterpart is the memory that Headrace keeps for reuse."""

from ... import _core
from ._enums import ThreadScope


def clear_cache(scope: ThreadScope = ThreadScope.GLOBAL) -> None:
    """Frees what is kept for reuse on the thread's device. All threads share it, so both scopes do."""
    _core.empty_cache()


def current_cache_size_inbytes() -> int:
    """The bytes that are kept for reuse on the thread's device."""
    memory = _core.memory_info()
    return memory.reserved - memory.in_use
