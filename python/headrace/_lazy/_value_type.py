"""What the nodes of a lazy tensor stand for."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

from headrace import _core

Role = _core.transforms.Role
_Array = TypeVar("_Array", bound=Any)
_STORED_ROLES = {"image": None, "mask": Role.mask, "tv_mask": Role.tv_mask, "label": Role.label}


class ValueType(NamedTuple):
    """How nodes are presented as a tensor: images as [..., C, H, W], and masks and labels as [..., H, W]."""

    role: Role | None = None
    """How a transform treats the tensor. Images have no role."""
    pad: float | None = None
    """Fills the right and bottom of images that are smaller than the largest."""
    empty: bool = False
    """A mask of [0, H, W] holds one plane, for the sake of its size."""

    @property
    def has_channels(self) -> bool:
        return self.role is None

    @property
    def is_regular(self) -> bool:
        """Whether each node is a slice of the tensor."""
        return self.pad is None and not self.empty

    def plain(self) -> ValueType:
        """The type of what torch's functions return for this: a `tv_tensors.Mask` gives plain tensors."""
        return self._replace(role=Role.label) if self.role is Role.tv_mask else self

    def shape(self, stacked: tuple[int, ...]) -> tuple[int, ...]:
        """The tensor's shape, given the [..., C, H, W] of its nodes."""
        if self.has_channels:
            return stacked
        return (*((0,) if self.empty else stacked[:-3]), *stacked[-2:])

    def present(self, stacked: _Array) -> _Array:
        """The tensor, as a view of the [..., C, H, W] pixels of its nodes."""
        if self.has_channels:
            return stacked
        planes: _Array = stacked[:0, 0] if self.empty else stacked[..., 0, :, :]
        return planes

    def stored(self) -> tuple[str, float | None, bool]:
        """The fields that a lazy tensor's pickle holds."""
        return next(name for name, role in _STORED_ROLES.items() if role is self.role), self.pad, self.empty

    @staticmethod
    def restored(role: str = "image", pad: float | None = None, empty: bool = False) -> ValueType:
        return ValueType(_STORED_ROLES[role], pad, empty)


IMAGES, MASK, TV_MASK, LABEL = map(ValueType, (None, Role.mask, Role.tv_mask, Role.label))
