"""torchvision v2's functions that draw nothing, recorded on lazy images, masks and Batches."""

from headrace.transforms import _functional_colour, _functional_geometry
from headrace.transforms._functional_colour import *  # noqa: F403
from headrace.transforms._functional_geometry import *  # noqa: F403

__all__: list[str] = []
__all__ += _functional_colour.__all__
__all__ += _functional_geometry.__all__
