"""CV-CUDA's cache, which counts the containers that own memory and keeps their memory for reuse.

Here the device's pool does the keeping, so a container leaves the count when it is dropped.
"""

import operator
import sys
import threading
from typing import Protocol
from weakref import WeakKeyDictionary

from ... import _core
from ._enums import ThreadScope


class _Owner(Protocol):
    device: _core.Device


class _Cache:
    limit = sys.maxsize


# The bytes of each owner, and the thread that made it.
_entries: WeakKeyDictionary[_Owner, tuple[int, int]] = WeakKeyDictionary()


def _listed(scope: ThreadScope = ThreadScope.GLOBAL) -> list[tuple[_Owner, int]]:
    """Other threads may add entries meanwhile."""
    thread = threading.get_ident() if ThreadScope(scope) is ThreadScope.LOCAL else None
    return [
        (owner, entry[0])
        for key in _entries.keyrefs()
        if (owner := key()) and (entry := _entries.get(owner)) and thread in (None, entry[1])
    ]


def _bytes_on(device: _core.Device) -> int:
    memory = _core.memory_info(device)
    return memory.reserved - memory.in_use + sum(size for owner, size in _listed() if owner.device == device)


def _empty(device: _core.Device, scope: ThreadScope = ThreadScope.GLOBAL) -> None:
    for owner, _ in _listed(scope):
        _entries.pop(owner, None)
    _core.empty_cache(device)


def add(owner: _Owner, size: int) -> None:
    """Counts new memory, and empties the cache first if that would pass the limit."""
    if _Cache.limit < sys.maxsize and _bytes_on(owner.device) + size > _Cache.limit:
        _empty(owner.device)
    if size <= _Cache.limit:
        _entries[owner] = size, threading.get_ident()


def clear_cache(scope: ThreadScope = ThreadScope.GLOBAL) -> None:
    """Frees what is kept for reuse on the thread's device. All threads share that, so both scopes do."""
    _empty(_core.default_device(), scope)


def cache_size(scope: ThreadScope = ThreadScope.GLOBAL) -> int:
    """How many containers have got memory since the cache was emptied, and still have it."""
    return len(_listed(scope))


def current_cache_size_inbytes() -> int:
    """The bytes of those containers, and those that are kept for reuse, on the thread's device."""
    return _bytes_on(_core.default_device())


def get_cache_limit_inbytes() -> int:
    """At first there is no limit, since kept memory is freed whenever a device runs out."""
    return _Cache.limit


def set_cache_limit_inbytes(limit: int, /) -> None:
    """The cache is emptied whenever it would hold more on a device."""
    if operator.index(limit) < 0:
        raise ValueError(f"set_cache_limit_inbytes: the limit is {limit}, but must not be negative")
    _Cache.limit = int(limit)
    if current_cache_size_inbytes() > limit:
        clear_cache()
