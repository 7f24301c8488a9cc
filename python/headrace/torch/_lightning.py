"""What Lightning has done with the batches of the loader whose state it saves.

It reads ahead of its steps where a loader has no length, and leaves a pass without asking for its end. It
tells the loader neither, so this looks at the training loop among the callers.
"""

import contextlib
import math
import sys
from types import FrameType
from typing import Any, NamedTuple


class Use(NamedTuple):
    unused: int = 0
    """How many of the latest batches no step has finished with."""
    is_epoch_over: bool = False
    is_cut_short: bool = False
    """Whether `limit_train_batches` ended the epoch."""


def use_of_batches() -> Use:
    """The default where something else asks for the state."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "on_save_checkpoint" and _is_fit_loop(frame):
            with contextlib.suppress(AttributeError):  # Another release must still get its checkpoint.
                return _use_in(frame.f_locals["self"])
        frame = frame.f_back
    return Use()


def _is_fit_loop(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") in (
        "lightning.pytorch.loops.fit_loop",
        "pytorch_lightning.loops.fit_loop",
    )


def _use_in(loop: Any) -> Use:
    batches = loop.epoch_loop.batch_progress
    started, finished, is_last = batches.current.ready, batches.current.processed, batches.is_last_batch
    is_over = started == finished and (is_last or finished == loop.max_batches)
    reads_ahead = not is_last and loop.max_batches == math.inf
    return Use(started - finished + reads_ahead, is_over, is_over and not is_last)
