"""Samples with targets, and torchvision's results for the parameters that we drew."""

from fractions import Fraction

import headrace as hr
import numpy as np
import PIL.Image
import torch
from draw_log import logged_draws
from headrace import transforms as T
from headrace.torch import to_device
from replay import build
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

SIDES = ("left", "top", "right", "bottom")


def exact_coefficients(start, end):
    """The perspective that takes `end` to `start`, solved in fractions and rounded to float32.

    torchvision's solver gives the same, except that it leaves noise of the processor's in place of a zero.
    """
    rows = []
    for (u, v), (x, y) in zip(start, end, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y, u], [0, 0, 0, x, y, 1, -v * x, -v * y, v]]
    rows = np.vectorize(Fraction, otypes=[object])(np.array(rows, object))
    for i in range(8):
        first = next(j for j in range(i, 8) if rows[j, i])
        rows[[i, first]] = rows[[first, i]]
        pivot = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return rows[:, 8].astype(np.float32).tolist()


def labels_picture(width, height, seed=0):
    """A palette image, whose colours are not its indices."""
    picture = PIL.Image.fromarray(np.random.default_rng(seed).integers(0, 21, (height, width), np.uint8))
    picture.putpalette(bytes(range(255, -1, -1)) * 3)
    return picture


def instances(count, width, height, dtype=torch.uint8):
    generator = torch.Generator().manual_seed(count)
    return tv_tensors.Mask(torch.randint(0, 2, (count, height, width), generator=generator).to(dtype))


def boxes(width, height, format="XYXY", dtype=torch.float32, count=6, **options):
    """Some of them overhang the canvas."""
    corners = np.random.default_rng(count).uniform(-0.1, 1.1, (count, 2, 2)) * (width, height)
    edges = torch.tensor(np.sort(corners, 1).reshape(count, 4)).to(dtype)
    if format == "XYWHR":
        values = torch.cat([F.convert_bounding_box_format(edges, "XYXY", "XYWH"), edges[:, :1]], 1)
    else:
        values = F.convert_bounding_box_format(edges, "XYXY", format)
    return tv_tensors.BoundingBoxes(values, format=format, canvas_size=(height, width), **options)


def keypoints(width, height, dtype=torch.float32):
    points = np.random.default_rng(1).uniform(0, 1, (3, 4, 2)) * (width, height)
    return tv_tensors.KeyPoints(torch.tensor(points).to(dtype), canvas_size=(height, width))


def drawing(transform, sample, seed=0):
    with hr.seed(seed), logged_draws() as draws:
        result = transform(sample)
    return result, [parameters for _, _, parameters in draws]


def their_parameters(step, drawn, sample):
    """What torchvision's `transform` takes, for one of our draws."""
    whole = {name: int(value) for name, value in drawn.items()}
    leaves = torch.utils._pytree.tree_leaves(sample)
    height, width = F.get_size(leaves[0])
    match type(step).__name__:
        case "RandomZoomOut":
            return {"padding": [whole[side] for side in SIDES]}
        case "RandomRotation":
            return drawn
        case "RandomAffine":
            pairs = {name: (drawn[f"{name}_x"], drawn[f"{name}_y"]) for name in ("translate", "shear")}
            return {"angle": drawn["angle"], "scale": drawn["scale"], **pairs}
        case "RandomPerspective":
            start = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
            end = [[whole[f"x{i}"], whole[f"y{i}"]] for i in range(4)]
            return {"coefficients": exact_coefficients(start, end)}
        case "RandomResize":
            return {"size": [whole["size"]]}
        case "RandomShortestSize" | "ScaleJitter":
            return {"size": (whole["height"], whole["width"])}
        case "RandomCrop":
            return {**step.make_params(leaves[:1]), "top": whole["top"], "left": whole["left"]}
        case "RandomIoUCrop":
            first = next(leaf for leaf in leaves if isinstance(leaf, tv_tensors.BoundingBoxes))
            middles = F.convert_bounding_box_format(first, new_format="XYXY").view(-1, 2, 2).sum(1) / 2
            start = torch.tensor([whole["left"], whole["top"]])
            end = start + torch.tensor([whole["width"], whole["height"]])
            return {**whole, "is_within_crop_area": ((start < middles) & (middles < end)).all(1)}
    return whole


def replay(steps, sample, draws):
    draws = iter(draws)
    for step in build(v2, steps).transforms:
        if type(step).__name__.startswith(("Random", "ScaleJitter")):
            drawn = next(draws)
            if not drawn.get("applied", 1):
                continue
            parameters = their_parameters(step, drawn, sample)
            step.make_params, step.p = lambda _, given=parameters: given, 1
        sample = step(sample)
    return sample


def assert_same(ours, theirs, label=""):
    """Compares computed results. Boxes and keypoints also have torchvision's class and attributes."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{label} {key}")
        return
    if isinstance(theirs, (list, tuple)):
        for place, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{label} {place}")
        return
    if isinstance(theirs, PIL.Image.Image):
        ours = F.pil_to_tensor(ours) if isinstance(ours, PIL.Image.Image) else ours
        theirs = F.pil_to_tensor(theirs).reshape(*ours.shape[:-2], theirs.height, theirs.width)
    elif not isinstance(theirs, tv_tensors.Image):
        assert (type(ours), vars(ours)) == (type(theirs), vars(theirs)), label
    ours, theirs = (tensor.as_subclass(torch.Tensor).cpu() for tensor in (ours, theirs))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, msg=lambda text: f"{label}: {text}")


def check(steps, sample, device, seeds=1, lazy=None):
    """Our result for `lazy`, by default `sample` with lazy images, equals torchvision's for `sample`."""
    transform = build(T, steps)
    if lazy is None:
        lazy = torch.utils._pytree.tree_map_only(PIL.Image.Image, hr.from_array, sample)
    for seed in range(seeds):
        result, draws = drawing(transform, lazy, seed)
        assert_same(to_device(result, device), replay(steps, sample, draws), f"seed {seed} {draws}")
