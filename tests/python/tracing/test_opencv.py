"""Recorded calls of OpenCV against OpenCV itself, byte for byte."""

import contextlib
import functools
import pickle

import numpy as np
import pytest
import simulation
from headrace import _core
from headrace._lazy._arrays import array_of, image_node, is_lazy
from headrace._runtime._forcing import allowing_rounding
from headrace._tracing import tracing
from tensor_support import computed

cv2 = pytest.importorskip("cv2")
cases = pytest.importorskip("opencv_cases")

HAS_KNOWN_CUBIC = "AVX-512" in cv2.ipp.getIppVersion() and not cv2.__version__.startswith("4.11.")
KINDS = [pytest.param(kind, ipp, id=kind.__name__) for ipp, kinds in cases.KINDS.items() for kind in kinds]


def twin(image):
    return array_of(_core.from_pixels(image), image.ndim == 3)


@contextlib.contextmanager
def opencv_state(ipp=True, vectors=True):
    before = cv2.useOptimized(), cv2.ipp.useIPP()
    cv2.setUseOptimized(vectors)
    cv2.ipp.setUseIPP(ipp and vectors and before[1])
    try:
        yield
    finally:
        cv2.setUseOptimized(before[0])
        cv2.ipp.setUseIPP(before[1])


@functools.cache
def recorded(kind, ipp, vectors):
    """Each result's node, and a part of it for which less of the input is needed. Then OpenCV's pixels."""
    nodes, expected = [], []
    cases.RNG = np.random.default_rng(int(vectors))  # The cases must not depend on the tests before.
    with opencv_state(ipp, vectors):
        for place, (function, image) in enumerate(kind()):
            theirs = function(image.copy())
            with tracing():
                ours = function(twin(image))
            assert is_lazy(ours), f"case {place} was not recorded"
            assert (ours.shape, ours.dtype, ours.flags.c_contiguous) == (theirs.shape, theirs.dtype, True), (
                place
            )
            (height, width), node = theirs.shape[:2], image_node(ours)
            left, top = width // 3, height // 2
            nodes += [node, node.crop((left, top, width - width // 4, height))]
            expected += [theirs, theirs[top:, left : width - width // 4]]
    return nodes, expected


def stored(nodes):
    """A batch for each node, since images of one source would share their work."""
    return pickle.dumps([_core.Batch([node]) for node in nodes])


def assert_equal(results, expected):
    for place, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
        np.testing.assert_array_equal(ours, np.atleast_3d(theirs), f"case {place // 2}", strict=True)


@pytest.mark.parametrize("vectors", [True, False])
@pytest.mark.parametrize(("kind", "ipp"), KINDS)
def test_equals_opencv(kind, ipp, vectors, device):
    nodes, expected = recorded(kind, ipp, vectors)
    assert_equal(computed(stored(nodes), device), expected)


def cubic_resizes_with_ipp():
    if HAS_KNOWN_CUBIC:
        yield cases.call(cv2.resize, (60, 45), interpolation=cv2.INTER_CUBIC), cases.pixels(15, 20)


def test_equals_opencv_on_the_simulated_driver():
    pairs = [recorded(kind, ipp, True) for ipp, kinds in cases.KINDS.items() for kind in kinds]
    pairs.append(recorded(cubic_resizes_with_ipp, True, True))
    nodes, expected = ([item for pair in pairs for item in pair[side][::2]] for side in (0, 1))
    batches = pickle.dumps(
        [_core.Batch([node for node in nodes if node.dtype == kind]) for kind in ("uint8", "float32")]
    )
    expected.sort(key=lambda image: image.dtype != np.uint8)
    assert_equal(simulation.run(computed, batches, "cuda:0", execute=True), expected)


@pytest.mark.parametrize(("threads", "channels"), [(1, 1), (3, 1), (3, 3)])
def test_a_warp_follows_the_last_bit_of_every_place(threads, channels, device):
    """So far from the origin, and with a tie at every fifth pixel, that bit shows."""
    stripes = np.tile(np.uint8([[0], [255]]), (4, 15000, channels))
    matrix = np.array([[20.7, 3.1, 16384 + 2**-10], [0.003, -0.001, 0.9]])
    before = cv2.getNumThreads()
    cv2.setNumThreads(threads)
    try:
        with tracing():
            ours, theirs = (
                cv2.warpAffine(one, matrix, (437, 480), flags=17) for one in (twin(stripes), stripes)
            )
    finally:
        cv2.setNumThreads(before)
    assert_equal(computed(stored([image_node(ours)]), device), [theirs])


TIE = 2**-26
WARPS_AT_THE_EDGE = {
    "a tie on the left": ([[0.01, -0.1, 4.5 - TIE], [-0.0835, 0.0279, 7.8533]], (12, 10), True),
    "ties on all sides": ([[0.1, 0.3, -15.5 - TIE], [-0.3, 0.1, 12.5 - TIE]], (12, 10), True),
    "a shear": ([[0.7, 0.3, 2900.31], [0, 1, 0]], (12, 3000), True),
    "a shifted shear": ([[0.444, 0.977, 2961.151], [0, 1, -3]], (33, 3000), False),
    "up from the last row": ([[0.7, 0.3, 2900.31], [0, -1, 30]], (12, 3000), False),
    "across the first column": ([[0, -1, 3], [-0.498, 0, 2981.087]], (3000, 12), False),
    "a late first row": ([[0.7, 110.1, 4000.7 + 2**-11], [0.003, 0.15, -9.0004]], (5, 16000), True),
    "only the last column": ([[0.013, 0, 2998.6], [0, 0.11, 0.2]], (12, 3000), False),
    "only the last row": ([[0.7, 0, 2900.31], [0, 0.011, 10.6]], (12, 3000), False),
}


@pytest.mark.parametrize("name", WARPS_AT_THE_EDGE)
def test_a_warp_follows_opencv_at_the_images_edge(name, device):
    matrix, shape, must_be_lazy = WARPS_AT_THE_EDGE[name]
    warp = cases.call(cv2.warpAffine, np.array(matrix), (107, 116), flags=17)
    for channels in 1, 3:
        image = cases.pixels(*shape, channels) | np.uint8(255 * ("tie" in name))
        with tracing():
            ours = warp(twin(image))
        assert is_lazy(ours) or not must_be_lazy
        assert_equal(computed(stored([image_node(ours, copy=True)]), device), [warp(image)])


def test_a_cubic_resize_with_ipp_equals_opencv(device):
    """Only with AVX-512 is it recorded. Ratios of small numbers bring many sums next to a tie."""
    for size in [
        (240, 70),
        (80, 210),
        (48, 42),
        (80, 30),
        (200, 175),
        *(cases.any_size() for _ in range(20)),
    ]:
        for image in cases.pixels(70, 80), cases.any_image([3]):
            with tracing():
                ours, theirs = (
                    cv2.resize(one, size, interpolation=cv2.INTER_CUBIC) for one in (twin(image), image)
                )
            assert is_lazy(ours) or not HAS_KNOWN_CUBIC or min(image.shape[:2]) < 4
            assert_equal(computed(stored([image_node(ours, copy=True)]), device), [theirs])


ROUNDED = {
    "cubic": cases.call(cv2.resize, None, fx=1.31, fy=0.83, interpolation=cv2.INTER_CUBIC),
    "lanczos": cases.call(cv2.resize, (33, 81), interpolation=cv2.INTER_LANCZOS4),
    "perspective": cases.call(cv2.warpPerspective, np.eye(3) + 0.003, (60, 50)),
    "repeated edge": cases.call(
        cv2.warpAffine, np.eye(3)[:2] + 0.1, (60, 50), borderMode=cv2.BORDER_REPLICATE
    ),
    "large kernel": cases.call(cv2.filter2D, -1, np.ones((13, 13)) / 170),
    "gamma": lambda image: cv2.addWeighted(image, 0.7, cv2.flip(image, 0), 0.3, 0.2),
}


@pytest.mark.parametrize("name", ROUNDED)
def test_only_allow_rounding_lets_a_result_differ_and_never_a_masks(name, device):
    function, image = ROUNDED[name], cases.pixels(50, 60)
    with tracing():
        np.testing.assert_array_equal(function(twin(image)), function(image))
        with allowing_rounding(True):
            np.testing.assert_array_equal(function(twin(image[..., 0].copy())), function(image[..., 0]))
            node = image_node(function(twin(image)))
    [result] = computed(stored([node]), device)
    assert np.abs(result.astype(int) - function(image)).max() <= 1


def test_a_nearest_warp_with_places_halfway_between_pixels_is_right():
    image, matrix = cases.pixels(60, 70, 0), np.array([[0.7, 0.3, -3.3], [-0.3, 0.9, 11.7]])
    with tracing(), allowing_rounding(True):
        ours, theirs = (cv2.warpAffine(one, matrix, (90, 80), flags=16) for one in (twin(image), image))
    np.testing.assert_array_equal(ours, theirs)


def drawn_on(image):
    flipped = cv2.flip(image, 1)
    assert cv2.rectangle(flipped, (2, 3), (9, 8), (255, 0, 0), -1) is flipped
    return cv2.flip(flipped, 0)


def into_real(image):
    real = np.array(cases.RNG.integers(0, 1, image.shape), np.uint8)
    cv2.flip(image, 0, real)
    return real


OTHERS = [
    drawn_on,
    into_real,
    lambda image: cv2.Canny(image, 50, 99),
    lambda image: cv2.calcHist([image], [1], None, [8], [0, 256]),
    lambda image: cv2.imencode(".png", img=image)[1],
    lambda image: cv2.dnn.blobFromImages([image, image]),
    lambda image: cv2.createBackgroundSubtractorMOG2().apply(image),
    lambda image: cv2.flip(image, 0, cv2.flip(image[1:], 0)),
    lambda image: cv2.flip(image[:-2], 1, image[2:]),
    lambda image: cv2.resize(image.astype(np.float32), (9, 7)),
    lambda image: cv2.resize(image[:19, :27], None, fx=0.5, fy=0.5),
    lambda image: cv2.warpAffine(image, np.zeros((2, 3)), (9, 7)),
    lambda image: cv2.add(image, image, mask=np.eye(20, 30, dtype=np.uint8), dst=image),
    lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL),
]


@pytest.mark.parametrize("in_fetch", [True, False])
def test_every_other_call_takes_a_lazy_array_as_a_real_one(in_fetch):
    image = cases.pixels(20, 30)
    with tracing():
        lazy = [twin(image) for _ in OTHERS]
    for place, function in enumerate(OTHERS):
        with tracing() if in_fetch else contextlib.nullcontext():
            ours = function(lazy[place])
        np.testing.assert_array_equal(np.asarray(ours), function(image.copy()), str(place), strict=True)


@pytest.mark.parametrize(
    "function",
    [
        cases.call(cv2.resize, (0, 0)),
        cases.call(cv2.resize, (9.0, 7.0)),
        cases.call(cv2.resize, (9, 7), interpolation=9),
        cases.call(cv2.resize, (9, 7), colour=1),
        cases.call(cv2.cvtColor, cv2.COLOR_GRAY2BGR),
        cases.call(cv2.warpAffine, np.eye(3), (9, 7)),
        cases.call(cv2.warpAffine, np.eye(2, 3, dtype=int), (9, 7)),
        cases.call(cv2.copyMakeBorder, -1, 0, 0, 0, 0),
        cases.call(cv2.GaussianBlur, (4, 4), 0),
        cases.call(cv2.blur, (3, 3), borderType=cv2.BORDER_WRAP),
        cases.call(cv2.medianBlur, 4),
        cases.call(cv2.LUT, np.zeros(255, np.uint8)),
        cases.call(cv2.add, np.zeros((20, 31, 3), np.uint8)),
        lambda image: cv2.flip(image, 0, image[:, ::-1]),
        lambda image: cv2.flip(image[:0], True),
        cv2.equalizeHist,
    ],
)
def test_bad_arguments_get_opencvs_error(function):
    image = cases.pixels(20, 30)
    with pytest.raises(cv2.error) as theirs:
        function(image)
    with tracing(), pytest.raises(cv2.error) as ours:
        function(twin(image))
    assert str(ours.value) == str(theirs.value)


def test_hooked_functions_pass_for_the_originals():
    with tracing():
        pass
    assert pickle.loads(pickle.dumps(cv2.resize)) is cv2.resize
    assert cv2.resize.__name__ == "resize"
    assert cv2.resize.__doc__.startswith("resize(src")
    assert type(cv2.resize(cases.pixels(3, 4), (2, 2))) is np.ndarray


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("opencv_resize", {"width": 2, "height": 2, "filter": 5}, "filter is 5"),
        ("opencv_resize", {"width": 2, "height": 2, "step": float("nan")}, "scale is nan"),
        ("opencv_resize_pass", {"length": 2, "vertical": 1}, "pass down float32"),
        ("opencv_warp", {"inverse": [float("inf")]}, "finite"),
        ("opencv_warp", {"border": 5}, "border is 5"),
        ("ipp_affine", {"width": 2, "height": 2, "stripes": 0}, "0 stripes"),
        ("opencv_hues", {"lanes": 0}, "lanes are 0"),
        ("opencv_clahe_levels", {"across": 3}, "must divide"),
    ],
)
def test_bad_fields_are_named(name, fields, message):
    with pytest.raises(ValueError, match=message):
        _core.from_pixels(cases.pixels(8, 8)).record(name, **fields)
