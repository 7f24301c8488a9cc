"""Calls of OpenCV that must stay lazy. Each kind yields functions of one image, with that image."""

import itertools

import cv2
import numpy as np
from headrace._tracing import _hooks

_hooks.install()  # Before any function is taken from cv2.

RNG = np.random.default_rng(0)
BORDERS = (
    cv2.BORDER_CONSTANT,
    cv2.BORDER_REPLICATE,
    cv2.BORDER_REFLECT,
    cv2.BORDER_REFLECT_101,
    cv2.BORDER_WRAP,
)


def pixels(height, width, channels=3, dtype=np.uint8):
    """No channels gives [H, W]."""
    return RNG.integers(0, 256, (height, width, channels)[: 3 if channels else 2]).astype(dtype)


def any_image(channels=(0, 1, 2, 3, 3, 4), dtype=np.uint8, shortest=1):
    return pixels(*RNG.integers(shortest, 70, 2), RNG.choice(channels), dtype)


def any_size():
    return tuple(RNG.integers(1, 90, 2).tolist())


def call(function, *args, **kwargs):
    return lambda image: function(image, *args, **kwargs)


def resizes(interpolations=(0, 1, 3, 5, 6)):
    for how in interpolations:
        for _ in range(8):
            yield call(cv2.resize, any_size(), interpolation=how), any_image()
        for size, channels in itertools.product([(18, 12), (12, 12), (9, 4), (36, 24), (72, 48)], (1, 2, 3)):
            yield call(cv2.resize, size, interpolation=how), pixels(24, 36, channels)
        for zoom in 0.3, 1.7:
            yield call(cv2.resize, None, fx=zoom, fy=0.77, interpolation=how), pixels(31, 45)
    yield call(cv2.resize, (50, 9), interpolation=cv2.INTER_NEAREST), pixels(20, 30, 0, np.float32) / 7


def wide_resizes():
    yield from resizes((cv2.INTER_CUBIC, cv2.INTER_LANCZOS4))


def any_matrix():
    matrix = cv2.getRotationMatrix2D(RNG.uniform(0, 30, 2), RNG.uniform(0, 360), RNG.uniform(0.6, 1.5))
    return matrix + RNG.uniform(-0.2, 0.2, (2, 3))


def affine_warps(borders=(cv2.BORDER_CONSTANT, *BORDERS[2:])):
    """Without linear sampling of a repeated edge, which IPP would take."""
    for flags, border, turns in itertools.product((0, 1, 16, 17), borders, (True, False)):
        for dtype, fill in (np.float64, (114, 3.5, 300)), (np.float32, 7):
            matrix = (
                any_matrix() if turns else RNG.uniform(0.4, 1.6, (2, 3)) * [[-1, 0, 20], [0, 1, -9]]
            ).astype(dtype)
            yield call(cv2.warpAffine, matrix, any_size(), None, flags, border, fill), any_image(shortest=3)
    for flags in 0, 1:
        yield call(cv2.warpAffine, np.float32([[1, 0, 3], [0, 1, -2]]), (40, 30), flags=flags), pixels(30, 40)
        yield (
            call(cv2.warpAffine, np.float32([[2, 0, 0.5], [0, 2, 0]]), (90, 70), flags=flags),
            pixels(30, 40),
        )
        yield (
            call(cv2.warpAffine, cv2.getRotationMatrix2D((99.5, 80), 17, 1.1), (300, 240), flags=flags),
            pixels(160, 200),
        )
    for turn in 0, 0.1:
        matrix = np.array([[0.1, turn, -1.3 - 30 * turn], [-turn, 0.1, 30 * turn - 1.2]]) + np.array(
            [0, 0, 1e-7]
        )
        for channels in 1, 1, 4:
            yield call(cv2.warpAffine, matrix, (80, 80), flags=17, borderValue=99), pixels(5, 5, channels)
    yield call(cv2.warpAffine, any_matrix(), (40, 30), flags=0, borderMode=1), pixels(30, 40)


def perspective_warps(interpolations=(0,)):
    for how, inverse, border in itertools.product(interpolations, (0, 16), BORDERS):
        matrix = np.eye(3) + RNG.uniform(-1, 1, (3, 3)) * [[0.3, 0.3, 9], [0.3, 0.3, 9], [0.001, 0.001, 0.1]]
        yield (
            call(cv2.warpPerspective, matrix, any_size(), None, how | inverse, border, (9, 8, 7, 6)),
            any_image(),
        )


def own_warps():
    yield from affine_warps(BORDERS[:2])
    yield from perspective_warps((0, 1))
    yield (
        call(cv2.warpAffine, any_matrix(), (40, 30), flags=0, borderValue=0.3),
        pixels(30, 40, 0, np.float32),
    )


def remaps():
    for how, border in itertools.product((0, 1), BORDERS):
        places = RNG.uniform(-20, 80, (33, 41, 2)).astype(np.float32)
        maps = (places, None) if border % 2 else cv2.split(places)
        yield call(cv2.remap, *maps, how, borderMode=border, borderValue=50), any_image()


def colours():
    for space, order in itertools.product(("GRAY", "HSV", "HLS", "Lab", "YCrCb", "YUV"), ("RGB", "BGR")):
        for name in {f"{order}2{space}", f"{space}2{order}"} - {f"GRAY2{order}"}:
            yield call(cv2.cvtColor, getattr(cv2, f"COLOR_{name}")), pixels(90, RNG.integers(65, 128))
    for name, channels in [
        *[
            ("BGR2RGB", 3),
            ("BGR2RGB", 4),
            ("BGRA2RGBA", 4),
            ("BGRA2BGR", 4),
            ("RGBA2BGR", 4),
            ("RGBA2RGB", 3),
        ],
        *[("GRAY2RGB", 0), ("GRAY2RGB", 1), ("GRAY2BGRA", 0), ("BGR2BGRA", 3), ("RGB2BGRA", 3)],
    ]:
        for dtype in np.uint8, np.float32:
            yield call(cv2.cvtColor, getattr(cv2, f"COLOR_{name}")), pixels(9, 11, channels, dtype)
    yield call(cv2.cvtColor, cv2.COLOR_BGRA2GRAY), pixels(9, 11, 4)


def moves():
    for code, dtype in itertools.product((-1, 0, 1), (np.uint8, np.float32)):
        yield call(cv2.flip, code), any_image(dtype=dtype)
        yield call(cv2.rotate, code + 1), any_image(dtype=dtype)
        yield cv2.transpose, any_image(dtype=dtype)
    for border, dtype, fill in itertools.product(BORDERS, (np.uint8, np.float32), (5, [1.5, 2.5, -4])):
        yield call(cv2.copyMakeBorder, *RNG.integers(0, 30, 4), border, value=fill), any_image(dtype=dtype)
    yield lambda image: cv2.merge(cv2.split(image)[::-1]), pixels(9, 11)
    yield lambda image: cv2.split(image)[-1], pixels(9, 11, 1)
    yield lambda image: cv2.merge([image, np.full((9, 11), 7, np.uint8)]), pixels(9, 11)
    yield lambda image: cv2.mixChannels([image], [image[::-1].copy()], [2, 0, 0, 1])[0], pixels(9, 11)
    mask = pixels(9, 11, 0) % 3
    yield lambda image: cv2.copyTo(cv2.flip(image, 1), mask, image), pixels(9, 11)


def arithmetic():
    for shape, dtype in itertools.product([(256,), (1, 256, 3)], (np.uint8, np.float32)):
        yield call(cv2.LUT, RNG.integers(0, 256, shape).astype(dtype)), pixels(20, 30)
    for function, dtype in itertools.product((cv2.add, cv2.subtract, cv2.multiply), (np.uint8, np.float32)):
        for scalar in 40, -1.7, (1.5, 20, 0.3, 0), np.array([[0.1, 1 / 3, 58.395]]):
            yield call(function, scalar), pixels(20, 30, 3, dtype)
        yield call(function, pixels(20, 30, 3, dtype) // 9), pixels(20, 30, 3, dtype)
        yield lambda image, f=function: f(image, cv2.flip(image, 0)), pixels(20, 30, 0, dtype)
    for function in cv2.divide, cv2.absdiff, cv2.max, cv2.bitwise_and:
        yield call(function, (3, 90, 200, 0)), pixels(20, 30)
    yield lambda image: cv2.subtract(200, image), pixels(20, 30, 0)
    yield lambda image: cv2.multiply(image.astype(np.float32), 1 / 255), pixels(20, 30, 0)
    yield cv2.bitwise_not, pixels(20, 30)
    yield call(cv2.convertScaleAbs, alpha=1.25, beta=-20), pixels(20, 30)
    yield lambda image: cv2.threshold(image, 99.5, 200, cv2.THRESH_BINARY)[1], pixels(20, 30, 0)
    for alpha, gamma in (0.3, 0), (1.1, 0), (0.25, 7):
        yield call(cv2.addWeighted, alpha, pixels(50, 37), 1 - alpha, gamma), pixels(50, 37)


def tenths(*shape):
    """They bring many sums next to a tie."""
    kernel = RNG.integers(-3, 6, shape) / 10
    kernel.flat[kernel.size // 2] += 1 - kernel.sum()
    return kernel


def filters():
    for border in BORDERS[:4]:
        for size, sigma in ((3, 3), 0), ((7, 5), 0), ((9, 1), 0.8), ((0, 0), 1.7), ((23, 23), 3.1):
            yield call(cv2.GaussianBlur, size, sigma, borderType=border), any_image()
        for size in (3, 3), (2, 2), (4, 3), (1, 7), (16, 16), (19, 17):
            yield call(cv2.blur, size, borderType=border), any_image()
        for shape in (3, 3), (2, 7), (7, 7):
            yield call(cv2.filter2D, -1, tenths(*shape), delta=0.2, borderType=border), any_image()
        yield call(cv2.filter2D, -1, tenths(4, 3).astype(np.float32), anchor=(0, 3)), any_image()
        bell, binomial = cv2.getGaussianKernel(7, 1.3), cv2.getGaussianKernel(5, 0)
        for kernels in (
            (bell, bell),
            (binomial, binomial),
            (tenths(4), tenths(6)),
            (tenths(9), np.array([0.1, 0.8, 0.1])),
        ):
            yield call(cv2.sepFilter2D, -1, *kernels, borderType=border), any_image()
    for size in 1, 3, 5, 7:
        yield call(cv2.medianBlur, size), pixels(15, 20, RNG.choice([1, 3, 4]))


def histograms():
    for image in pixels(30, 41, 0) // 3 + 20, pixels(5, 4, 1), np.full((4, 5), 9, np.uint8):
        yield cv2.equalizeHist, image
    for clip, grid, shape in (
        (2.0, (8, 8), (64, 96)),
        (4.0, (3, 5), (70, 61)),
        (0, (2, 1), (9, 40)),
        (40, (8, 8), (5, 7)),
    ):
        yield lambda image, c=clip, g=grid: cv2.createCLAHE(c, g).apply(image), pixels(*shape, 0) // 2


def into(function):
    """The function writes to its own input, or to a window of a copy of it."""

    def in_place(image):
        assert function(image, image) is image
        return image

    def in_window(image):
        canvas = cv2.copyMakeBorder(image, 3, 4, 5, 6, cv2.BORDER_CONSTANT)
        function(image, canvas[3:-4, 5:-6])
        return canvas

    return in_place, in_window


def destinations():
    table, matrix, kernel = pixels(1, 256), any_matrix(), tenths(5, 5)
    for function in [
        lambda image, dst: cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst),
        lambda image, dst: cv2.cvtColor(image, cv2.COLOR_HSV2BGR, dst=dst),
        lambda image, dst: cv2.LUT(image, table, dst),
        lambda image, dst: cv2.flip(image, -1, dst),
        lambda image, dst: cv2.add(image, (9, 8, 7, 0), dst),
        lambda image, dst: cv2.resize(cv2.resize(image, (9, 7)), (70, 30), dst),
        lambda image, dst: cv2.warpAffine(image, matrix, (70, 30), dst),
        lambda image, dst: cv2.GaussianBlur(image, (5, 5), 1, dst),
        lambda image, dst: cv2.blur(image, (5, 5), dst),
        lambda image, dst: cv2.filter2D(image, -1, kernel, dst),
    ]:
        for writes in into(function):
            yield writes, pixels(30, 70)


# Whether IPP is in use, and the kinds of call that then stay lazy.
KINDS = {
    True: [
        resizes,
        affine_warps,
        perspective_warps,
        remaps,
        colours,
        moves,
        arithmetic,
        filters,
        histograms,
        destinations,
    ],
    False: [wide_resizes, own_warps],
}
