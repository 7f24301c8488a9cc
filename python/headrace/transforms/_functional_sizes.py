"""The functions that ask for an image's size and channels."""

from typing import Any

import numpy as np
import PIL.Image

__all__ = ["get_dimensions", "get_image_num_channels", "get_image_size", "get_num_channels", "get_size"]


def get_size(inpt: Any) -> list[int]:
    """The height and width of an image, a mask, or the canvas of boxes or keypoints."""
    return list(inpt.canvas_size) if hasattr(inpt, "canvas_size") else get_dimensions(inpt)[1:]


def get_dimensions(inpt: Any) -> list[int]:
    """The channels, height and width of an image."""
    if isinstance(inpt, PIL.Image.Image):
        return [len(inpt.getbands()), inpt.height, inpt.width]
    if isinstance(inpt, np.ndarray) or getattr(inpt, "ndim", 0) < 2:
        raise TypeError(f"get_dimensions: got {type(inpt).__name__}; pass a picture or a [..., H, W] tensor")
    return [1, *inpt.shape][-3:]


def get_num_channels(inpt: Any) -> int:
    """The channels of an image."""
    return get_dimensions(inpt)[0]


get_image_num_channels = get_num_channels


def get_image_size(inpt: Any) -> list[int]:
    """The width and height of an image."""
    return get_size(inpt)[::-1]
