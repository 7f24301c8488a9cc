"""torchvision's warps of tensors, which sample the image at the places of a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from headrace import _core
from headrace._lazy._content import Role, mapped
from headrace._lazy._tensor import Lazy, make
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._proofs import holds, noise
from headrace._tracing._kernels import Plan, computed, is_number

# For fewer pixels than this, torch multiplies the grid by the matrix in other code.
_LEAST_PIXELS = 67
_FILLED_AS_IN_V2, _FILLED_AS_IN_V1 = 1, 2
AFFINE_EXAMPLE = (0.9, 0.31, 1.7, -0.27, 1.1, -2.3)
PERSPECTIVE_EXAMPLE = (*AFFINE_EXAMPLE, 0.003, -0.002)


def _sampling(node: _core.Node, mode: str, fill: Any, v2: bool) -> dict[str, Any] | None:
    """The fields that both operations have, unless torchvision would refuse the call or no node holds it."""
    if mode not in ("nearest", "bilinear") or node.dtype in ("float16", "bfloat16") or node.wide:
        return None
    fields: dict[str, Any] = {"bilinear": int(mode == "bilinear")}
    if fill is not None:
        values = list(fill) if isinstance(fill, tuple | list) else [fill]
        if len(values) not in (1, node.channels) or not all(map(is_number, values)):
            return None
        if node.dtype != "float32" and not all(0 <= value <= 255 for value in values):
            return None
        fields |= {"filled": _FILLED_AS_IN_V2 if v2 else _FILLED_AS_IN_V1, "fill": (values * 4)[:4]}
    return fields if holds(_samples_match) else None


def warping(
    node: _core.Node, matrix: Sequence[Any], size: tuple[int, int], mode: str, fill: Any, v2: bool
) -> Plan | None:
    """The plan for six or eight coefficients. Its example is the fill, to which the caller adds the rest.

    Where this declines, torchvision makes the grid, and `sampled` gets it.
    """
    fields = _sampling(node, mode, fill, v2)
    if fields is None or not all(map(is_number, matrix)) or min(size) < 2:
        return None
    if not _LEAST_PIXELS <= size[0] * size[1] <= _core.settings.max_pixels:
        return None
    fused = next((fused for fused in (0, 1) if holds(_grids_match, fused, torch.get_num_threads())), None)
    if fused is None:
        return None
    fields |= {"width": size[0], "height": size[1], "perspective": int(len(matrix) == 8), "fused": fused}
    example = None if fill is None else (0.3,) if node.dtype == "float32" else (77.0,)
    return Plan(
        lambda image: image.record("grid_warp", inverse=matrix, **fields), (example,), picks=mode == "nearest"
    )


def sampled(image: Any, grid: Any, mode: str, fill: Any, v2: bool) -> Any:
    """The recorder for a grid that has been computed, as for `ElasticTransform`."""
    content = image._recorded_slices() if isinstance(image, Lazy) and len(image._layout.shape) > 2 else None
    if content is None or image._plain_class is not torch.Tensor or (image._role and mode != "nearest"):
        return NotImplemented
    if type(grid) is not torch.Tensor or grid.dtype != torch.float32 or len(grid) != 1 or grid.requires_grad:
        return NotImplemented
    fields = _sampling(content if isinstance(content, _core.Node) else content[0], mode, fill, v2)
    # With a fill, several images are a slice of a larger tensor.
    if fields is None or not grid.numel() or (fill is not None and image.shape[:-3].numel() > 1):
        return NotImplemented
    places = _core.from_pixels(grid[0], None, ALREADY_COMPUTED)
    result = mapped(lambda node: node.as_form("tensor").record("grid_sample", places, **fields), content)
    return make(result, image._role and Role.label)


def _samples_match() -> bool:
    pixels, grid = noise(19, 23, 3, dtype="float32"), noise(31, 37, 2, dtype="float32") * 2.4 - 1.2
    grid[::2] = np.round(grid[::2] * (23, 19)) / (23, 19)  # Half of these are ties for the nearest pixel.
    image, node = torch.from_numpy(pixels).permute(2, 0, 1)[None], _core.from_pixels(pixels)
    return all(
        torch.equal(
            torch.nn.functional.grid_sample(image, torch.from_numpy(grid)[None], mode, align_corners=False)[
                0
            ],
            computed(node.record("grid_sample", _core.from_pixels(grid), bilinear=bilinear)),
        )
        for bilinear, mode in enumerate(("nearest", "bilinear"))
    )


def _grids_match(fused: int, threads: int) -> bool:
    """Whether the matrix product rounds as the operation does. That depends on the processor's maker."""
    matrix = noise(3, 2, dtype="float32")
    for count in _LEAST_PIXELS, 1001, 50177:
        places = noise(count, 3, dtype="float32") * 100
        places[:, 2] = 1
        first, second = places[:, :1] * matrix[0], places[:, 1:2].astype(np.float64) * matrix[1]
        ours = (first + (second if fused else second.astype(np.float32))).astype(np.float32) + matrix[2]
        weights = torch.from_numpy(matrix.T.copy())[None].transpose(1, 2)
        if not np.array_equal(torch.from_numpy(places)[None].bmm(weights)[0].numpy(), ours):
            return False
    return True
