"""What a lazy tensor stands for, beside its images."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

_Array = TypeVar("_Array", bound=Any)


class Kind(NamedTuple):
    """How images are presented as a tensor. All roles but "image" leave out the channel dimension."""

    role: str = "image"
    pad: float | None = None
    """Fills the right and bottom of images that are smaller than the largest."""
    empty: bool = False
    """A mask of [0, H, W] holds one plane, for the sake of its size."""

    @property
    def is_regular(self) -> bool:
        """Whether each image is a slice of the tensor."""
        return self.pad is None and not self.empty

    def plain(self) -> Kind:
        """The kind of what torch makes of this: a `tv_tensors.Mask` gives plain tensors."""
        return self._replace(role=LABEL.role) if self.role == TV_MASK.role else self

    def shape(self, stacked: tuple[int, ...]) -> tuple[int, ...]:
        if self.role == IMAGES.role:
            return stacked
        return (*((0,) if self.empty else stacked[:-3]), *stacked[-2:])

    def present(self, stacked: _Array) -> _Array:
        """A view of a [..., C, H, W] array or tensor."""
        if self.role == IMAGES.role:
            return stacked
        planes: _Array = stacked[:0, 0] if self.empty else stacked[..., 0, :, :]
        return planes


IMAGES, MASK, TV_MASK, LABEL = Kind(), Kind("mask"), Kind("tv_mask"), Kind("label")
