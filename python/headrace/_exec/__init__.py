"""Headrace in scripts that are not edited: `headrace exec` and `headrace.install()`.

Torch's own iterators go on choosing indices, running workers and ordering batches. Headrace steps in at
three points: the fetch (`_fetching`), the way from a worker (`_envelope`) and the delivery (`_feed`).
"""

import sys

from headrace._exec import _iterators, _options
from headrace._tracing import _hooks


def hook_libraries() -> None:
    """Hooks those that have been imported. It is called again whenever another one has been."""
    _options.read_environment()
    _hooks.install()
    if hasattr(sys.modules.get("torch.utils.data"), "DataLoader"):
        _iterators.hook()
