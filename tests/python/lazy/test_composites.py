"""Images made from several: constants, pastes, tables, joined channels and arithmetic between two."""

import io
import itertools
import pickle

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import simulation
from headrace import _core
from headrace._cli.replay import replay

MODES = ("L", "LA", "RGB", "RGBA", "CMYK")
CORNERS = [(3, 2), (-4, -3), (15, 9), (0, 0), (-2, 5), (40, 0), (0, -(2**31))]


def noise(seed, width, height, channels=3):
    pixels = np.random.default_rng(seed).integers(-60, 316, (height, width, channels))
    return pixels.clip(0, 255).astype(np.uint8)


def picture(seed, width, height, mode):
    if mode == "1":
        return picture(seed, width, height, "L").convert("1")
    pixels = noise(seed, width, height, PIL.Image.getmodebands(mode))
    return PIL.Image.frombytes(mode, (width, height), pixels.tobytes())


def photo(seed, width, height):
    """A JPEG's node, and Pillow's pixels of it."""
    file = io.BytesIO()
    PIL.Image.fromarray(noise(seed, width, height)).save(file, "JPEG")
    return _core.open_bytes(file.getvalue()), np.asarray(PIL.Image.open(file))


def constants():
    for dtype, values in (("uint8", (3, 114, 255)), ("float32", (0.1, -7, 1e9)), ("float16", (0.1, -7, 300))):
        node, expected = _core.constant((9, 5), values, "RGB", dtype), np.full((5, 9, 3), values, dtype)
        yield node, expected
        yield node.crop((2, 1, 3, 2)), expected[:1, :1]
        yield node.transpose(2).permute([2, 0]), np.rot90(expected)[..., [2, 0]]
    grey = _core.constant((40, 30), 114, "LA")
    for size in ((7, 30), (40, 11), (90, 70)):
        yield grey.resize(size, 3), np.asarray(PIL.Image.new("LA", (40, 30), (114, 114)).resize(size, 3))
    yield _core.constant((40, 30), 9, "L").equalize(), np.full((30, 40, 1), 9, np.uint8)


def pillow_pastes():
    masks = (None, "1", "L", "LA", "RGBA", "itself")
    for index, (mode, kind, corner) in enumerate(itertools.product(MODES, masks, CORNERS[:6])):
        if kind == "itself" and mode not in ("L", "LA", "RGBA"):
            continue
        canvas, patch = picture(index, 21, 13, mode), picture(index + 1, 11, 8, mode)
        mask = patch if kind == "itself" else kind and picture(index + 2, 11, 8, kind)
        lazy, lazy_patch = hr.from_array(canvas), hr.from_array(patch)
        lazy.paste(lazy_patch, corner, lazy_patch if kind == "itself" else mask)
        canvas.paste(patch, corner, mask)
        yield lazy._recorded(), np.atleast_3d(canvas)
    mask = picture(0, 11, 8, "L")
    others = [picture(1, 11, 8, mode) for mode in ("1", "L", "RGB", "RGBA")]
    for mode, content in itertools.product(("L", "RGB", "CMYK"), ("red", 77, *others)):
        canvas = picture(2, 21, 13, mode)
        lazy = hr.from_array(canvas)
        for each in (lazy, canvas):
            each.paste(content, mask)
        yield lazy._recorded(), np.atleast_3d(canvas)


def pasted(canvas, patch, x, y, where=True):
    rows, columns = np.indices(canvas.shape[:2]) - np.reshape((y, x), (2, 1, 1))
    inside = (rows >= 0) & (rows < patch.shape[0]) & (columns >= 0) & (columns < patch.shape[1])
    inside[inside] = np.broadcast_to(where, patch.shape[:2])[rows[inside], columns[inside]]
    result = canvas.copy()
    result[inside] = patch[rows[inside], columns[inside]]
    return result


def float_pastes():
    chosen = noise(0, 11, 8, 1)[..., 0] > 128
    mask = _core.from_pixels(chosen.astype(np.uint8) * 255)
    for dtype, channels, corner in itertools.product(("float32", "float16"), (1, 3, 4), CORNERS):
        canvas, patch = (noise(*shape, channels) / np.float32(7) for shape in ((1, 21, 13), (2, 11, 8)))
        canvas[3:5], patch[2] = np.inf, -np.inf
        below, above = (_core.from_pixels(pixels).cast(dtype) for pixels in (canvas, patch))
        yield below.paste_at(above, *corner), pasted(canvas, patch, *corner).astype(dtype)
        yield below.paste_at(above, *corner, mask), pasted(canvas, patch, *corner, chosen).astype(dtype)


def mosaics():
    """Tiles hide whole bands of one another, and a crop leaves some of them out."""
    random = np.random.default_rng(5)
    files = [photo(seed, 32 + 8 * (seed % 3), 24) for seed in range(9)]
    for index in range(40):
        node, expected = _core.constant((40, 24), 114, "RGB"), np.full((24, 40, 3), 114, np.uint8)
        if index % 2:
            node, expected = files[1]
        for _ in range(random.integers(1, 7)):
            tile, pixels = files[random.integers(len(files))]
            if random.random() < 0.5:
                size = (int(random.integers(8, 50)), 30)
                tile, pixels = tile.resize(size, 2), np.asarray(PIL.Image.fromarray(pixels).resize(size, 2))
            x, y = (int(random.choice([0, random.integers(-30, 30)])) for _ in "xy")
            node, expected = node.paste_at(tile.invert(), x, y), pasted(expected, 255 - pixels, x, y)
            if random.random() < 0.3:
                node, expected = node.transpose(0), expected[:, ::-1]
        x, y = (int(corner) for corner in random.integers(0, 16, 2))
        yield node.crop((x, y, x + 12, y + 8)), expected[y : y + 8, x : x + 12]


def look_ups():
    random = np.random.default_rng(1)
    for dtype, (bands, entries) in itertools.product(
        ("uint8", "float32", "float16"), ((3, 3), (3, 1), (1, 3), (1, 1), (4, 4))
    ):
        pixels, levels = noise(bands, 19, 15, bands), random.uniform(0, 255, (1, 256, entries)).astype(dtype)
        table = _core.from_pixels(levels.astype("uint8" if dtype == "uint8" else "float32"))
        expected = levels[0][pixels, np.arange(entries)]
        # The table is a source, or is computed. The look-up ends the chain, or another step follows.
        for each in (table, table.transpose(0).transpose(0).cast(dtype)):
            node = _core.from_pixels(pixels).record("look_up", each).cast(dtype)
            yield node, expected
            yield node.transpose(1).permute([0]), expected[::-1, :, :1]
            yield node.record("arithmetic", operator=2, operand=3), expected.astype(np.float32) * 3
    levels = noise(0, 256, 1, 1)
    table = _core.from_pixels(levels)
    for bands in (1, 3):
        pixels = noise(bands, 19, 15, bands)
        yield _core.from_pixels(pixels).record("look_up", table), levels.ravel()[pixels]


def joins():
    for dtype in ("uint8", "float32"):
        arrays = [noise(channels, 9, 6, channels).astype(dtype) for channels in (1, 2, 3)]
        one, two, three = map(_core.from_pixels, arrays)
        yield _core.join_channels([three, one]), np.dstack([arrays[2], arrays[0]])
        yield _core.join_channels([one, two, one]), np.dstack([arrays[0], arrays[1], arrays[0]])
        yield _core.join_channels([three.permute([c]) for c in (2, 1, 0)]), arrays[2][..., ::-1]


def combinations():
    first, second = noise(1, 16, 9), noise(2, 16, 9) | 1
    for operator, function in enumerate((np.add, np.subtract, np.multiply, np.divide)):
        for types in (("uint8",) * 2, ("float16",) * 2, ("uint8", "float32"), ("float32", "uint8")):
            a, b = (
                pixels if dtype == "uint8" else (pixels / 7).astype(dtype)
                for pixels, dtype in zip((first, second), types, strict=True)
            )
            expected = function(a, b)
            if expected.dtype != np.float64:
                a, b = (
                    _core.from_pixels(x if x.dtype == "uint8" else x.astype("float32")).cast(x.dtype.name)
                    for x in (a, b)
                )
                yield (
                    a.record("combine", b, operator=operator, dtype=expected.dtype.name, rounding=3),
                    expected,
                )


KINDS = (constants, pillow_pastes, float_pastes, mosaics, look_ups, joins, combinations)


def check(kinds, device):
    nodes, expected = zip(*(case for kind in kinds for case in kind()), strict=True)
    batch = pickle.loads(pickle.dumps(_core.Batch(nodes)))
    for index, made in enumerate(_core.compute(batch, device, None, None, "HWC", "raise")):
        np.testing.assert_array_equal(made.numpy(), expected[index], f"case {index}", strict=True)


@pytest.mark.parametrize("kind", KINDS)
def test_equals_the_reference(kind, device):
    check([kind], device)


def test_equals_the_reference_on_the_simulated_driver():
    simulation.run(check, KINDS, "cuda:0", execute=True)


@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_can_replay_it(kind):
    for node, expected in kind():
        if node.operations()[-1][0] != "arithmetic":
            with np.errstate(invalid="ignore"):
                np.testing.assert_array_equal(replay(node), expected)


def test_bad_arguments_are_named():
    rgb, grey = _core.constant((4, 4), 0, "RGB"), _core.constant((4, 5), 0, "L")
    for call, message in [
        (lambda: _core.constant((4, 4), (1, 2), "RGB"), "2 values"),
        (lambda: rgb.paste_at(grey, 0, 0), "as many channels"),
        (lambda: rgb.paste_at(rgb, 0, 0, grey), "as large as the patch"),
        (lambda: rgb.record("paste", rgb, width=4, height=4, left=1), "outside"),
        (lambda: rgb.record("paste", rgb, mask=3), "no channel 3"),
        (lambda: rgb.record("look_up", grey), "256x1"),
        (lambda: _core.join_channels([rgb, grey]), "alike"),
        (lambda: _core.join_channels([rgb, rgb]), "have 6"),
        (lambda: rgb.record("combine", grey), "alike"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
