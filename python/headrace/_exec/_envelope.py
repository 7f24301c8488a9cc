"""What a fetch gives torch in place of a batch. It travels through torch's own queues."""

import dataclasses
import weakref
from typing import Any

from torch.utils.data._utils.pin_memory import pin_memory

from headrace._exec._tally import Tally
from headrace._lazy._pending import lazy_of
from headrace.torch._parcel import Parcel, unpack
from headrace.torch._ring import Ring

rings: weakref.WeakValueDictionary[int, Ring] = weakref.WeakValueDictionary()
"""In the main process, by their ids."""


@dataclasses.dataclass(eq=False)
class Envelope:
    batch: Any
    tally: Tally
    is_lazy: bool = False
    reference: Any = None
    """Under `verify`, what the fetch gives without Headrace."""
    ring_id: int | None = None
    """Set while `batch` is a parcel, whose images are in that ring."""
    move: Any = None
    """The feed's `Move` for a lazy batch."""

    def pin_memory(self) -> "Envelope":
        """Torch calls this for `pin_memory=True`. Lazy tensors stay lazy."""
        self.batch = pin_memory(self.batch)  # type: ignore[no-untyped-call]
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpacks at once, so that a batch which torch drops unread also frees its place in the ring."""
        vars(self).update(state)
        if isinstance(self.batch, Parcel) and (ring := rings.get(state["ring_id"])) is not None:
            self.batch = unpack(self.batch, ring, lambda found: list(map(lazy_of, found)))
