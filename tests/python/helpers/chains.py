"""One random use of each operation that a node can record."""

import numpy as np
from headrace import _core


def grid_warp(node, size, inverse, bilinear, fill):
    """torchvision's affine warp of a tensor, or with eight coefficients its perspective warp."""
    flags = {"perspective": len(inverse) == 8, "bilinear": bilinear, "filled": fill is not None}
    return node.record("grid_warp", width=size[0], height=size[1], inverse=inverse, fill=fill or 0, **flags)


def steps(rng, node, earlier):
    """Functions by name, each giving a new node. Those of two images take one of `earlier`."""
    width, height = node.size
    colour, factor, seed = rng.integers(0, 256, 4).tolist(), rng.uniform(0, 2), int(rng.integers(2**62))
    size, filter, flag = rng.integers(1, 48, 2).tolist(), int(rng.choice([0, 2, 3])), bool(rng.integers(2))
    x, y = int(rng.integers(-2, width)), int(rng.integers(-2, height))
    box = (x, y, x + int(rng.integers(1, width + 3)), y + int(rng.integers(1, height + 3)))
    inner = (width // 4, height // 3, width - width // 3, height - height // 5)
    matrix = (np.eye(3).ravel()[:8] + rng.normal(size=8) * [0.3, 0.3, 2, 0.3, 0.3, 2, 0.01, 0.01]).tolist()
    turn = int(rng.integers(7))

    def other():
        alike = [each for each in earlier if (each.mode, each.dtype) == (node.mode, node.dtype)]
        picked = alike[rng.integers(len(alike))]
        return (
            picked.transpose(turn).resize_nearest(node.size, False)
            if flag
            else picked.crop((0, 0, *node.size))
        )

    any_type = {
        "overhang": lambda: node.crop(box, colour),
        "crop": lambda: node.crop(inner),
        "transpose": lambda: node.transpose(turn),
        "exif": lambda: node.with_orientation(turn + 2).exif_transpose(),
        "rotate": lambda: node.rotate(factor * 180, filter, flag and width < 99, None, None, colour),
        "affine": lambda: node.transform(size, 0, matrix, filter, colour),
        "extent": lambda: node.transform(size, 1, box, filter, colour),
        "perspective": lambda: node.transform(size, 2, matrix, filter, colour),
        "resize_nearest": lambda: node.resize_nearest(size, flag),
        "grid_affine": lambda: grid_warp(node, size, matrix[:6], flag, colour if filter else None),
        "grid_perspective": lambda: grid_warp(node, node.size, matrix, flag, colour if filter else None),
        "gaussian_blur": lambda: node.gaussian_blur((3, 7), (factor + 0.1, 1)),
        "permute": lambda: node.permute(rng.permutation(node.channels).tolist()),
        "erase": lambda: node.erase(box, colour),
        "erase_with_noise": lambda: node.erase_with_noise(box, seed),
        "add_noise": lambda: node.record(
            "noise", mean=0.01, sigma=0.1, clips=flag and node.dtype == "uint8", seed=seed
        ),
        "paste": lambda: node.paste(other(), box),
        "cast": lambda: node.cast("float32" if flag else "float16"),
    }
    if node.dtype != "uint8":
        return any_type | {"mix": lambda: node.mix(other(), factor / 2)}
    return any_type | {
        "resize": lambda: node.resize(size, turn % 6),
        "convert": lambda: node.convert(str(rng.choice(["L", "LA", "RGB", "RGBA"]))),
        "brightness": lambda: node.record("brightness", factor=factor),
        "contrast": lambda: node.contrast(factor),
        "saturation": lambda: node.record("saturation", factor=factor),
        "sharpness": lambda: node.record("sharpness", factor=factor),
        "hue": lambda: node.record("hue", shift=colour[0]),
        "posterize": lambda: node.posterize(turn + 2),
        "solarize": lambda: node.solarize(colour[0]),
        "add_below": lambda: node.record("tone", threshold=colour[0], inverts=False, add=colour[1]),
        "autocontrast": node.autocontrast,
        "equalize": node.equalize,
        "look_up": lambda: node.record(
            "look_up",
            _core.from_pixels(rng.integers(0, 256, (1, 256, node.channels), dtype=np.uint8)).transpose(
                int(flag)
            ),
        ),
        "blur": lambda: node.blur(flag, factor, 2 - factor),
        "blend": lambda: node.record("blend", other(), alpha=factor),
    }


def grow(rng, sources, count, length):
    """Chains that branch from each other and join again, so that they share their steps."""
    nodes, ends = list(sources), []
    for _ in range(count):
        node = nodes[rng.integers(len(nodes))] if rng.random() < 0.4 else sources[rng.integers(len(sources))]
        for _ in range(rng.integers(1, length + 1)):
            choices = list(steps(rng, node, nodes).values())
            node = choices[rng.integers(len(choices))]()
            nodes.append(node)
        ends.append(node)
    return ends
