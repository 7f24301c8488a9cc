"""torchvision v2's functions that draw nothing, recorded on lazy images, masks and Batches."""

from headrace.transforms import (
    _functional_colour,
    _functional_conversion,
    _functional_geometry,
    _functional_sizes,
)
from headrace.transforms._functional_colour import *  # noqa: F403
from headrace.transforms._functional_conversion import *  # noqa: F403
from headrace.transforms._functional_geometry import *  # noqa: F403
from headrace.transforms._functional_sizes import *  # noqa: F403

__all__: list[str] = []
__all__ += _functional_colour.__all__
__all__ += _functional_conversion.__all__
__all__ += _functional_geometry.__all__
__all__ += _functional_sizes.__all__
