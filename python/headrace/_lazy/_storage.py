"""What a lazy array or tensor shares with its views."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from headrace._lazy._grid import Grid
from headrace._lazy._layout import Layout, Unrecorded
from headrace._lazy._tiles import Tile

_MOST_COMPUTED_COPIES = 2


class Move(NamedTuple):
    """A copy from a view of other content."""

    content: Any
    source: Layout
    target: Layout


class Moved(NamedTuple):
    """Elements in an order that no tile has, such as patches. The moves run after the pixels are made."""

    moves: tuple[Move, ...]
    size: int


class Site:
    """A line of the program that makes blank arrays, and how many of them have received an image."""

    made = met = 0
    has_masks: ClassVar[bool] = False
    """Whether this process has had a lazy array of one channel."""


class Family:
    """A storage and the copies that came of it. Making the pixels of each would decode its files again."""

    computed = 0


class Storage:
    """Recorded elements in memory order, until someone needs them. Then every view gets real memory."""

    __slots__ = "blank", "content", "dtype", "family", "is_pinned", "layout", "memory", "pictures", "views"

    def __init__(self, content: Grid | Moved | None, layout: Layout, dtype: str, blank: Site | None) -> None:
        self.content = content
        """None once there is memory."""
        self.memory: Any = None
        self.layout, self.dtype = layout, dtype
        self.blank = blank
        """Where it was made, for as long as it holds no image."""
        self.family: Family | None = None
        self.is_pinned = False
        """Whether it stands for page-locked memory. Only the speed of a copy could tell."""
        self.views: list[weakref.ref[Any]] | None = None
        """None while there is only one."""
        self.pictures: tuple[weakref.ref[Any], ...] = ()
        """The views that are Pillow images, which cannot follow a recorded write."""

    def share(self, old: Any, new: Any) -> None:
        if self.views is None:
            self.views = [weakref.ref(old)]
        elif len(self.views) % 1024 == 0:
            self.views = [view for view in self.views if view() is not None]
        self.views.append(weakref.ref(new))

    def family_of_copy(self) -> Family:
        """Refuses once copies keep being computed, as in `(mask == label).any()`. The original then is."""
        if self.family is None:
            self.family = Family()
        elif self.family.computed >= _MOST_COMPUTED_COPIES:
            raise Unrecorded
        return self.family

    def living_views(self) -> list[Any]:
        return [view for reference in self.views or () if (view := reference()) is not None]


def with_tiles(content: Any, function: Callable[[Tile], Tile], done: dict[int, Any]) -> Any:
    """Content with `function` of each tile. What several moves read is changed once, and noted in `done`."""
    if id(content) not in done:
        if isinstance(content, Grid):
            if content.pad is not None:
                raise Unrecorded
            done[id(content)] = Grid(list(map(function, content.tiles)), content.roles, content.shape)
        else:
            moves = [
                move._replace(content=with_tiles(move.content, function, done)) for move in content.moves
            ]
            done[id(content)] = Moved(tuple(moves), content.size)
    return done[id(content)]
