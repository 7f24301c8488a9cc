"""Compares the results of the operators that run on the host with those of real CV-CUDA on a GPU.

It needs torch, OpenCV, and cvcuda-cu12 or cvcuda-cu13. The status is 1 if a result misses its measure.
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cvcuda as original
import numpy as np
import torch
from headrace.compat import cvcuda as ours
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]


def wrap(cv: Any, array: Array, layout: str) -> Any:
    return cv.as_tensor(torch.as_tensor(np.ascontiguousarray(array), device="cuda"), layout)


def both(call: Callable[[Any], Any]) -> list[list[Array]]:
    """The results of Headrace, and those of CV-CUDA."""
    sides = []
    for cv in (ours, original):
        made = call(cv)
        torch.cuda.synchronize()
        tensors = [one for one in (made if isinstance(made, tuple) else [made]) if one is not None]
        sides.append([torch.as_tensor(one.cuda(), device="cuda").cpu().numpy() for one in tensors])
    return sides


def label(rgb: Array) -> float:
    """The labels that differ, and the rows of statistics that only one side has, without left and width"""
    regions = rgb[..., 1:2] // 64
    own, other = both(
        lambda cv: cv.label(wrap(cv, regions, "NHWC"), count=True, stats=True, max_labels=10**5)
    )
    # CV-CUDA's box starts at a region's first pixel, also where later rows reach further left.
    rows = [
        {tuple(row) for row in np.delete(stats[0, : count.item()], [1, 3], axis=1).tolist()}
        for _, count, stats in (own, other)
    ]
    return float((own[0] != other[0]).sum() + len(rows[0] ^ rows[1]))


def minarearect(_: Array) -> float:
    """The largest relative difference in area"""
    points = np.random.default_rng(0).normal(500, 100, (16, 40, 2)).astype(np.int16)
    counts = np.full((1, 16), 40, np.int32)
    own, other = (
        np.linalg.norm(np.diff(corners.reshape(16, 4, 2)[:, :3], axis=1), axis=2).prod(1)
        for (corners,) in both(lambda cv: cv.minarearect(wrap(cv, points, "NWC"), wrap(cv, counts, "NW"), 16))
    )
    return float(abs(own / other - 1).max())


def inpaint(rgb: Array) -> float:
    """The mean difference in levels, in scratches three pixels wide"""
    mask = np.zeros_like(rgb[..., :1])
    mask[:, 20:-20, 20:-20][:, np.arange(mask.shape[1] - 40) % 40 < 3] = 1
    (own,), (other,) = both(lambda cv: cv.inpaint(wrap(cv, rgb, "NHWC"), wrap(cv, mask, "NHWC"), 3.0))
    return float(abs(own.astype(int) - other)[mask[..., 0] != 0].mean())


def sift(rgb: Array) -> float:
    """The larger share of one side's features for which the other has none within a pixel"""
    own, other = (
        coords[0, : count.item(), :2]
        for coords, _, _, count in both(lambda cv: cv.sift(wrap(cv, rgb[..., 1:2], "NHWC")))
    )
    distances = np.linalg.norm(own[:, None] - other, axis=2)
    return float(max((distances.min(axis) > 1).mean() for axis in (0, 1)))


def match(_: Array) -> float:
    """The pairs that only one side has, under each norm"""
    sets = np.random.default_rng(1).integers(0, 256, (2, 1, 200, 128), np.uint8)
    sets[1] = sets[0, :, ::-1] ^ (sets[1] & 15)

    def pairs(norm: str) -> list[set[tuple[int, ...]]]:
        found = both(
            lambda cv: cv.match(*(wrap(cv, one, "NMD") for one in sets), norm_type=getattr(cv.Norm, norm))
        )
        return [set(map(tuple, matches.reshape(-1, 2).tolist())) for (matches,) in found]

    return sum(len(own ^ other) for own, other in map(pairs, ("HAMMING", "L1", "L2")))


def findhomography(_: Array) -> float:
    """The largest distance in pixels between the places to which the two matrices send a point"""
    random = np.random.default_rng(2)
    before = random.uniform(0, 500, (1, 256, 2)).astype(np.float32)

    def sent(matrix: Array) -> Array:
        places = np.insert(before[0], 2, 1, axis=1) @ matrix.reshape(3, 3).T
        return np.asarray(places[:, :2] / places[:, 2:])

    after = sent(np.array([1.1, 0.1, 20, -0.05, 0.9, 10, 1e-4, -2e-4, 1])) + random.normal(
        0, 0.5, before.shape
    )
    (own,), (other,) = both(
        lambda cv: cv.findhomography(wrap(cv, before, "NWC"), wrap(cv, after.astype(np.float32), "NWC"))
    )
    return float(np.linalg.norm(sent(own) - sent(other), axis=1).max())


def osd(rgb: Array) -> float:
    """The share of drawn pixels that differ by more than 32 levels, without text"""
    red, blue = (255, 0, 0, 255), (0, 0, 255, 120)

    def drawn(cv: Any) -> Any:
        elements = [
            cv.BndBoxI((20, 20, 100, 80), 3, red, blue),
            cv.Point((200, 50), 15, red),
            cv.Circle((300, 70), 40, 4, red, blue),
            cv.Line((400, 20), (600, 110), 5, red),
            cv.Arrow((30, 150), (200, 220), 30, 4, red),
            cv.PolyLine(np.array([[250, 150], [380, 170], [330, 260]], np.int32), 3, True, red, blue),
            cv.RotatedBox((500, 220), 120, 60, 0.4, 3, red, blue),
            cv.Segment((50, 300, 120, 120), 2, np.tri(10, dtype=np.float32), 0.5, red, blue),
        ]
        return cv.osd(wrap(cv, rgb, "NHWC"), cv.Elements([elements]))

    (own,), (other,) = both(drawn)
    changed = ((own != rgb) | (other != rgb)).any(3)
    return float((abs(own.astype(int) - other).max(3) > 32)[changed].mean())


ALLOWED = {label: 0, minarearect: 0.03, inpaint: 5, sift: 0.2, match: 0, findhomography: 0.1, osd: 0.05}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    rgb = np.array(Image.open(parser.parse_args().photo).convert("RGB").resize((640, 480)))[None]
    missed = False
    for compare, allowed in ALLOWED.items():
        row: dict[str, Any] = {"case": compare.__name__, "measure": compare.__doc__, "allowed": allowed}
        try:
            row["difference"] = compare(rgb)
        except (RuntimeError, TypeError, ValueError) as error:
            row["error"] = repr(error)
        missed |= "error" in row or not row["difference"] <= allowed
        print(json.dumps(row), flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
