"""The hooks in torch's iterators. Every subclass and wrapper of DataLoader ends up making one of those.

An iterator gets a `Job` in place of its `collate_fn`. Torch carries that to wherever it fetches, by fork or
pickle, and passes it to `create_fetcher`. The rest of this package is imported with the first loader.
"""

import functools
import sys
from typing import Any

from headrace._exec import _options
from headrace._runtime._forcing import is_fetching

# An iterator with one of these of its own might see our envelopes where it expects batches.
_DELIVERING = frozenset({"_next_data", "_process_data", "_get_data", "_try_get_data"})
_TORCH, _TORCHDATA = "torch.utils.data.dataloader", "torchdata.stateful_dataloader.stateful_dataloader"


@functools.cache
def hook() -> None:
    base = sys.modules[_TORCH]._BaseDataLoaderIter
    start = base.__init__

    @functools.wraps(start)
    def __init__(self: Any, loader: Any, *args: Any, **kwargs: Any) -> None:
        start(self, loader, *args, **kwargs)
        # A loader inside a Dataset is part of the outer loader's fetch.
        if _options.current is not None and not is_fetching():
            _adopt(self, loader, _options.current)

    base.__init__ = __init__


def _adopt(iterator: Any, loader: Any, options: _options.Options) -> None:
    from headrace._exec._feed import Bystander, Feed
    from headrace.torch._fetching import Fetcher

    if isinstance(loader.dataset, Fetcher):  # Headrace's own loader runs this one.
        return
    kinds = type(iterator).__mro__
    _hook_delivery(next(kind for kind in kinds if "_next_data" in vars(kind)))
    # torchdata saves a stream's buffers in checkpoints, which must hold no lazy values.
    known = (_TORCH,) if iterator._dataset_kind else (_TORCH, _TORCHDATA)
    if any(_DELIVERING & vars(kind).keys() for kind in kinds if kind.__module__ not in known):
        iterator._headrace_feed = Bystander(loader, options)
    else:
        iterator._headrace_feed = feed = Feed(loader, options)
        iterator._collate_fn = feed.job(iterator._collate_fn)


@functools.cache
def _hook_delivery(kind: Any) -> None:
    next_data = kind._next_data

    @functools.wraps(next_data)
    def _next_data(self: Any) -> Any:
        feed = getattr(self, "_headrace_feed", None)
        return next_data(self) if feed is None else feed.next_batch(self, next_data)

    kind._next_data = _next_data
