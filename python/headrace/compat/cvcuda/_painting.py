"""The operators that put other values over an image: erasing, noise and compositing."""

import secrets
from typing import Any

import numpy as np

from ... import _core
from . import _steps as steps
from . import _tone_steps as tones
from ._enums import Round
from ._operator import (
    Images,
    Source,
    apply,
    channels_of,
    device_of,
    into_form,
    like,
    nodes_of,
    rows,
    sizes_of,
    tensors_of,
    values_of,
    write_now,
)
from ._tensor import Tensor, as_tensor


def _seeds(seed: int | None, count: int) -> list[int]:
    start = secrets.randbits(64) if seed is None else int(seed) % 2**64
    return list(np.random.SeedSequence(start).generate_state(count, np.uint64).tolist())


def erase(src: Source, *args: Any, stream: object = None, **kwargs: Any) -> Source:
    """Fills `(anchor, erasing, values, imgIdx, *, random, seed)`, or the one region `(i, j, h, w, v)`.

    It clips an area at all four edges, and its random values are not CV-CUDA's.
    """
    fill: Any = _erase_region if len(args) == 5 or "v" in kwargs else _erase_areas
    return like("erase", src, fill(list(nodes_of("erase", src, stream)), stream, *args, **kwargs))


def _erased(node: _core.Node, x: int, y: int, width: int, height: int, fields: dict[str, Any]) -> _core.Node:
    if steps.plain(node) is node:
        return node.record("erase_channels", None, x=x, y=y, width=width, height=height, **fields)
    # Only the new values pass through float32, so the others keep every bit.
    part = node.crop((x, y, x + width, y + height))
    patch = steps.like(_erased(steps.scaled(part), 0, 0, width, height, fields), node)
    return node.paste_at(part.record("take_channels", patch, mask=fields["mask"]), x, y)


def _erase_areas(
    nodes: list[_core.Node],
    stream: object,
    anchor: Tensor,
    erasing: Tensor,
    values: Tensor,
    imgIdx: Tensor,
    *,
    random: bool = False,
    seed: int = 0,
) -> list[_core.Node]:
    corners, extents, fills, indices = (
        values_of(one, stream).ravel().tolist() for one in (anchor, erasing, values, imgIdx)
    )
    count, channels = len(corners) // 2, nodes[0].channels
    if len(fills) == count:
        fills = np.repeat(fills, channels).tolist()
    if len(extents) < 3 * count or len(indices) < count or (not random and len(fills) < channels * count):
        raise ValueError(
            f"erase: each of {count} anchors needs 3 of erasing, 1 or {channels} of values and 1 of imgIdx"
        )
    for area, (index, own_seed) in enumerate(zip(indices, _seeds(seed, count), strict=False)):
        if not 0 <= index < len(nodes):
            raise ValueError(f"erase: imgIdx holds {index}, but must hold 0 to {len(nodes) - 1}")
        node = nodes[index]
        (x, y), (width, height, mask) = corners[2 * area : 2 * area + 2], extents[3 * area : 3 * area + 3]
        left, top = max(x, 0), max(y, 0)
        width, height = min(x + width, node.size[0]) - left, min(y + height, node.size[1]) - top
        if min(width, height) > 0:
            fill = steps.four(fills[area * channels : (area + 1) * channels])
            fields = {"mask": mask, "fill": fill, "noisy": bool(random), "seed": own_seed}
            nodes[index] = _erased(node, left, top, width, height, fields)
    return nodes


def _erase_region(
    nodes: list[_core.Node], stream: object, i: int, j: int, h: int, w: int, v: Tensor
) -> list[_core.Node]:
    first = nodes[0]
    across, down = range(first.size[0])[j : j + w], range(first.size[1])[i : i + h]
    values, shape = values_of(v, stream), (len(nodes), first.channels, len(down), len(across))
    try:
        patches = np.broadcast_to(values, shape).transpose(0, 2, 3, 1)
    except ValueError:
        raise ValueError(f"erase: v has shape {values.shape}, but must broadcast to {shape}") from None
    if not patches.size:
        return nodes
    made = as_tensor(patches, "NHWC")._nodes("erase", None)
    return [
        node.paste_at(steps.like(patch, node, Round.TRUNCATE_WRAP), across[0], down[0])
        for node, patch in zip(nodes, made, strict=True)
    ]


def gaussiannoise(
    src: Source,
    mu: Any,
    sigma: Any,
    per_channel: bool,
    seed: int | None = None,
    *,
    clip: bool = True,
    stream: object = None,
) -> Source:
    """Adds normal noise. `mu` and `sigma` are in the image's own units.

    Its numbers are not CV-CUDA's.
    """
    name = "gaussiannoise"

    def one(node: _core.Node, mean: float, deviation: float, own_seed: int) -> _core.Node:
        if deviation < 0:
            raise ValueError(f"{name}: sigma is {deviation}, but must not be negative")
        return tones.noise(node, mean, deviation, per_channel, own_seed, clip)

    means, sigmas = rows(name, "mu", mu, src, stream), rows(name, "sigma", sigma, src, stream)
    return apply(name, src, stream, one, means, sigmas, _seeds(seed, len(means)))


def composite(
    foreground: Source, background: Images, fgmask: Images, outchannels: int = 3, *, stream: object = None
) -> Source:
    """Lays `foreground` over `background`, as opaque as the mask.

    It takes uint8.
    """
    name, inputs = "composite", (foreground, background, fgmask)
    device_of(name, [tensor for images in inputs for tensor in tensors_of(name, images)])
    counts = [len(sizes_of(name, images)) for images in inputs]
    if len(set(counts)) > 1:
        raise ValueError(f"{name}: the inputs hold {counts} images, but must hold equally many")
    others = (nodes_of(name, images, stream) for images in inputs[1:])
    return apply(name, foreground, stream, tones.composite, *others, [outchannels] * counts[0])


def composite_into(
    dst: Source, foreground: Images, background: Images, fgmask: Images, *, stream: object = None
) -> Source:
    """`composite`, written to `dst` with its channels."""
    name = "composite_into"
    channels = channels_of(name, dst)
    return write_now(
        name, dst, lambda: composite(foreground, background, fgmask, channels, stream=stream), stream
    )


erase_into = into_form(erase)
gaussiannoise_into = into_form(gaussiannoise)
