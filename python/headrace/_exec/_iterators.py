"""The hooks in torch's iterators. Every subclass and wrapper of DataLoader ends up making one of those.

An iterator gets a `Job` in place of its `collate_fn`. Torch carries that to wherever it fetches, by fork or
pickle, and passes it to `create_fetcher`. The rest of this package is imported with the first loader.
"""

import functools
from collections.abc import Callable
from typing import Any

from headrace._exec import _options
from headrace._runtime._forcing import is_fetching

# An iterator with one of these of its own would see our envelopes where it expects batches.
_DELIVERING = frozenset({"_next_data", "_process_data", "_get_data", "_try_get_data"})


@functools.cache
def hook() -> None:
    from torch.utils.data import dataloader

    base = dataloader._BaseDataLoaderIter
    base.__init__ = _starting(base.__init__)  # type: ignore[method-assign]
    for iterator in dataloader._SingleProcessDataLoaderIter, dataloader._MultiProcessingDataLoaderIter:
        iterator._next_data = _delivering(iterator._next_data)  # type: ignore[method-assign]


def _starting(start: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(start)
    def __init__(self: Any, loader: Any, *args: Any, **kwargs: Any) -> None:
        start(self, loader, *args, **kwargs)
        # A loader inside a Dataset is part of the outer loader's fetch.
        if _options.current is not None and not is_fetching():
            from headrace._exec._feed import Feed
            from headrace.torch._fetching import Fetcher

            if _delivers_as_torch(type(self)) and not isinstance(loader.dataset, Fetcher):
                self._headrace_feed = Feed(loader, _options.current)
                self._collate_fn = self._headrace_feed.job(self._collate_fn)

    return __init__


def _delivers_as_torch(kind: type) -> bool:
    subclasses = (base for base in kind.__mro__ if base.__module__ != "torch.utils.data.dataloader")
    return not any(_DELIVERING & vars(base).keys() for base in subclasses)


def _delivering(next_data: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(next_data)
    def _next_data(self: Any) -> Any:
        feed = getattr(self, "_headrace_feed", None)
        return next_data(self) if feed is None else feed.next_batch(self, next_data)

    return _next_data
