"""The operators that run on the host, against plain searches and known answers."""

import itertools
import time

import numpy as np
import pytest
from cvcuda_support import noise, to_numpy
from headrace.compat import cvcuda as cv
from numpy.testing import assert_allclose, assert_array_equal

RED, BLUE, CLEAR = (255, 0, 0), (0, 0, 255), (0, 0, 0, 0)


def flooded(values, corners):
    """The regions, as lists of places, in the order of their first."""
    steps = [
        step
        for step in itertools.product((-1, 0, 1), repeat=values.ndim)
        if corners or np.abs(step).sum() == 1
    ]
    left, regions = dict(np.ndenumerate(values)), []
    while left:
        regions.append(region := [next(iter(left))])
        value = left.pop(region[0])
        for place in region:
            for step in steps:
                if left.get(near := tuple(map(sum, zip(place, step, strict=True)))) == value:
                    region.append(near)
                    del left[near]
    return [np.array(region) for region in regions]


@pytest.mark.parametrize("connectivity", list(cv.ConnectivityType))
def test_label_finds_the_regions_that_a_flood_does(put, connectivity):
    layout, shape = ("NDHW", (4, 6, 7)) if "3D" in connectivity.name else ("NHW", (13, 17))
    images, mask = (noise(2, *shape) // 60).astype(np.int16), np.uint8(noise(*shape, seed=1) < 20)
    corners, src = connectivity.name.split("_")[1] in ("8", "26"), put(images, layout)
    fast, *rest = cv.label(src, connectivity)
    assert rest == [None, None]
    options = {
        "bg_label": put(np.int16([0, 3])),
        "min_size": put(np.int32([3, 2])),
        "mask": put(mask, layout[1:]),
    }
    results = cv.label(
        src, connectivity, cv.LABEL.SEQUENTIAL, count=True, stats=True, max_labels=9, **options
    )
    for image, plain, labels, count, stats, background, least in zip(
        images, to_numpy(fast), *to_numpy(results), [0, 3], [3, 2], strict=True
    ):
        numbers, rows = (n for n in itertools.count() if n != background), []
        for region in flooded(image, corners):
            at, first = tuple(region.T), np.ravel_multi_index(region[0], shape)
            assert (plain[at] == first).all()
            number = background
            if image[at][0] != background:
                mark, number = 2 if mask[at].any() else int(len(region) < least), next(numbers)
                number = background if mark == 1 else number
                box = *region.min(0)[::-1], *np.ptp(region, 0)[::-1] + 1
                rows.append([image.size if first == background else first, *box, len(region), mark])
            assert (labels[at] == number).all()
        assert count == len(rows) > 9
        assert_array_equal(stats, rows[:9])


def test_label_thresholds_first(put):
    src, dst = put(np.uint8([[9, 5, 0, 7], [1, 6, 0, 8]]), "HW"), put(np.zeros((2, 4), np.uint32), "HW")
    limits = {
        "min_thresh": put(np.uint8([5])),
        "max_thresh": put(np.uint8([7])),
        "bg_label": put(np.uint8([0])),
    }
    assert to_numpy(cv.label_into(dst, src=src, **limits)[0]).tolist() == [[0, 1, 0, 3], [0, 1, 0, 0]]
    _, count, _ = cv.label(put(np.zeros((1, 4), np.uint8), "HW"), count=True, bg_label=limits["bg_label"])
    assert to_numpy(count).tolist() == [0]


def test_minarearect_gives_corners_from_the_bottom_left(put):
    upright, tilted = [(2, 9), (2, 3), (12, 3), (12, 9)], [(13, 24), (10, 20), (26, 8), (29, 12)]
    contours = np.int16([[*upright[::-1], (5, 5), (99, 99)], [(20, 15), *tilted, (20, 16)], [(4, 4)] * 6])
    got = to_numpy(cv.minarearect(put(contours, "NWC"), put(np.int32([[5, 6, 0]]), "NW"), 3))
    assert_allclose(got.reshape(3, 4, 2), [upright, tilted, np.zeros((4, 2))], atol=1e-3)


def test_findhomography_recovers_a_matrix(put):
    matrices = np.array([[[1.1, 0.2, 5], [-0.1, 0.9, 8], [1e-3, -4e-4, 1]], np.eye(3)])
    before = np.float32(noise(2, 12, 2))
    moved = np.dstack([before, np.ones((2, 12))]) @ matrices.swapaxes(1, 2)
    after = np.float32(moved[..., :2] / moved[..., 2:])
    assert_allclose(to_numpy(cv.findhomography(put(before, "NWC"), put(after, "NWC"))), matrices, atol=1e-4)
    batches = (
        cv.as_tensors([put.array(points[:1]), put.array(0 * points[1:, :5])], "NWC")
        for points in (before, after)
    )
    assert_allclose(to_numpy(cv.findhomography(*batches)), [matrices[:1], np.zeros((1, 3, 3))], atol=1e-4)


def test_inpaint_fills_only_the_hole_from_its_surroundings(put):
    y, x = np.mgrid[:20, :24]
    ramps, hole = (
        np.dstack([40 + 2 * x, 200 - y, 90 + 0 * x, 60 + x + y]),
        (abs(x - 11) < 2) & (abs(y - 9) < 3),
    )
    mask = np.uint8(hole)[..., None] * 3
    for dtype, level in [(np.uint8, 1), (np.float32, 1 / 255), (np.int32, -(2**23) + 1)]:
        whole = (ramps * level).astype(dtype)
        damaged = np.where(mask, 0, whole)
        planar = cv.inpaint(put(damaged.transpose(2, 0, 1), "CHW"), put(mask, "HWC"), 3)
        (got,) = to_numpy(cv.inpaint(put.images([damaged]), put.images([mask]), 3))
        assert_array_equal(to_numpy(planar).transpose(1, 2, 0), got)
        assert_array_equal(got[~hole], whole[~hole])
        assert_allclose(got / level, ramps, rtol=0, atol=5)


def test_sift_finds_blobs_at_their_scale(put):
    # OpenCV misses a small blob that is centred between two pixels of the doubled image.
    y, x = np.mgrid[:96, :160] + 0.25
    blobs = {(24, 24): 4, (110, 56): 6, (30, 80): 1.3}
    image = sum(220 * np.exp(-((x - u) ** 2 + (y - v) ** 2) / (2 * s**2)) for (u, v), s in blobs.items())
    src = put(np.uint8([image, 0 * image])[..., None], "NHWC")
    for flags, found in [(cv.SIFT.USE_EXPANDED_INPUT, 3), (cv.SIFT.USE_ORIGINAL_INPUT, 2)]:
        coords, metadata, descriptors, numbers = results = to_numpy(cv.sift(src, flags=flags))
        count = numbers[0, 0]
        assert {tuple(place) for place in np.rint(coords[0, :count, :2])} == set(list(blobs)[:found])
        for (u, v, octave, layer), (_, _, size) in zip(coords[0, :count], metadata[0], strict=False):
            # A blob's size is about twice its deviation, and the layers divide each octave in three.
            assert size == pytest.approx(2 * blobs[round(u), round(v)], rel=0.2)
            assert size == pytest.approx(3.2 * 2 ** (octave + layer / 3), rel=0.13)
        assert_allclose(np.linalg.norm(descriptors[0, :count], axis=1), 512, rtol=0.02)
        assert (np.diff(metadata[0, :, 1]) <= 0).all()
        assert not any(one[1].any() for one in results)
    few = to_numpy(cv.sift(src, 2, flags=flags))
    assert_array_equal(few[0], coords[:, :2])
    assert few[3][0, 0] == count > 2


@pytest.mark.parametrize(("norm", "dtype"), [("HAMMING", np.uint32), ("L1", np.uint8), ("L2", np.float32)])
def test_match_finds_the_nearest(put, norm, dtype):
    first, second = (noise(2, 9, 5).astype(dtype), noise(2, 7, 5, seed=1).astype(dtype))
    a, b = first[:, :, None], second[:, None]
    if norm == "HAMMING":
        apart = np.unpackbits((a ^ b).view(np.uint8), -1).sum(-1)
    else:
        apart = np.linalg.norm(a - b.astype(float), int(norm[1]), -1)
    sets, options = (put(first), put(second)), {"distances": True, "norm_type": cv.Norm[norm]}
    sizes = put(np.int32([99, 4])), put(np.int32([7, 1]))
    pairs, numbers, lengths = to_numpy(cv.match(*sets, *sizes, True, matches_per_point=2, **options))
    assert numbers.tolist() == [18, 8]
    assert_array_equal(
        pairs[0], np.c_[np.arange(9).repeat(2), apart[0].argsort(kind="stable")[:, :2].ravel()]
    )
    assert_allclose(lengths[0], np.sort(apart[0])[:, :2].ravel(), rtol=1e-6)
    assert pairs[1, :, 1].tolist() == [0, -1] * 4 + [-1] * 10
    assert np.isinf(lengths[1, 1::2]).all()
    for table, pairs, number, _ in zip(
        apart, *to_numpy(cv.match(*sets, cross_check=True, **options)), strict=True
    ):
        assert pairs[:number].tolist() == [
            [i, j] for i, j in enumerate(table.argmin(1)) if table[:, j].argmin() == i
        ]


def drawn(put, *elements):
    return to_numpy(cv.osd(put(np.zeros((60, 200, 3), np.uint8), "HWC"), cv.Elements([elements])))


def test_osd_draws_each_shape_where_it_belongs(put):
    y, x = np.mgrid[:60, :200]
    radius = np.hypot(x - 30, y - 25)

    def rectangle(left, top, right, bottom):
        return (left <= x) & (x <= right) & (top <= y) & (y <= bottom)

    triangle = np.int32([(10, 10), (50, 10), (10, 50)])
    # Pixels that are wholly red, wholly blue, and those that may be touched at all.
    for element, red, blue, reach in [
        (cv.Point((30, 25), 6, RED), radius <= 6, False, radius < 7),
        (cv.Circle((30, 25), 10, 4, RED, BLUE), abs(radius - 10) <= 2, radius <= 7, radius < 13),
        (cv.Line((5, 9), (40, 9), 3, RED), rectangle(4, 8, 41, 10), False, False),
        (cv.Line((-9, -9), (90, 90), 3, RED), abs(x - y) <= 1, False, abs(x - y) <= 2),
        (cv.RotatedBox((30, 25), 21, 9, np.pi / 2, -1, RED, BLUE), rectangle(26, 15, 34, 35), False, False),
        (
            cv.RotatedBox((30, 25), 20, 8, 0, 1, RED, BLUE),
            rectangle(20, 21, 40, 21),
            rectangle(21, 22, 39, 28),
            rectangle(20, 21, 40, 29),
        ),
        (
            cv.RotatedBox((30, 30), 40, 2, np.pi / 4, -1, RED, BLUE),
            (x == y) & (abs(x - 30) < 14),
            False,
            abs(x - y) < 2,
        ),
        (
            cv.PolyLine(triangle, 1, True, RED, BLUE),
            rectangle(10, 10, 10, 48),
            (np.minimum(x, y) > 10) & (x + y < 58),
            (np.minimum(x, y) > 8) & (x + y < 62),
        ),
        (
            cv.Arrow((10, 30), (90, 30), 40, 1, RED),
            rectangle(10, 30, 90, 30) | ((x == 52) & (abs(y - 30) == 10)),
            False,
            rectangle(51, 19, 91, 41),
        ),
    ]:
        got, blue = drawn(put, element), np.broadcast_to(blue, x.shape)
        assert (got[red] == RED).all(), element
        assert (got[blue] == BLUE).all(), element
        assert not got[~(red | blue | reach)].any(), element

    box = cv.BndBoxI((5, 5, 30, 20), 3, RED, (9, 99, 9, 99))
    assert_array_equal(drawn(put, box), to_numpy(cv.bndbox(put(drawn(put), "HWC"), cv.BndBoxesI([[box]]))))
    segment = drawn(put, cv.Segment((-10, 10, 90, 20), 0, [[0, 0.9, 0.2], [0, 0.9, 0.2]], 0.5, RED, BLUE))[
        ..., 2
    ]
    assert_allclose(
        segment[10:30, :80], [127 * np.maximum(1 - abs(x[0, :80] - 34.5) / 30, 0)] * 20, atol=0.51
    )
    assert segment.sum() == segment[10:30].sum()


def test_osd_writes_text_and_the_time_on_a_background(put):
    for font in ("DejaVuSansMono", "no such font"):
        got = drawn(put, cv.Label("HI", 8, font, (20, 10), RED, BLUE))
        rows, columns = np.nonzero(got.any(2))
        assert (rows.min(), columns.min()) == (10, 20)
        ink_rows, ink_columns = np.nonzero(got[..., 0])
        assert (ink_rows.min(), rows.max() - ink_rows.max()) == (16, 6)
        assert 12 <= np.ptp(ink_rows) <= 18
        assert 32 <= ink_columns.min() <= 36
    style = {"tlPos": (2, 2), "fontColor": RED, "bgColor": CLEAR}
    clock = cv.Clock(
        cv.ClockFormat.YYMMDD_HHMMSS, int(time.mktime((2031, 5, 6, 7, 8, 9, 0, 0, -1))), 4, **style
    )
    assert drawn(put, clock).any()
    assert_array_equal(drawn(put, clock), drawn(put, cv.Label("2031-05-06 07:08:09", 4, **style)))


def test_bad_arguments_are_named(put):
    grey, points = put(noise(8, 8, 1), "HWC"), put(np.zeros((1, 3, 2), np.float32))
    for error, message, call in [
        (ValueError, "DHW", lambda: cv.label(grey, cv.CONNECTIVITY_6_3D)),
        (ValueError, "bg_label", lambda: cv.label(grey, min_size=put(np.int32([2])))),
        (ValueError, "0 to 3", lambda: cv.minarearect(points, put(np.int32([4])), 1)),
        (ValueError, "4 or more", lambda: cv.findhomography(points, points)),
        (ValueError, "mask of its size", lambda: cv.inpaint(grey, put(noise(8, 9, 1), "HWC"), 3)),
        (ValueError, "positive", lambda: cv.sift(grey, init_sigma=0)),
        (ValueError, "must be uint8 or uint32", lambda: cv.match(points, points, norm_type=cv.Norm.HAMMING)),
        (ValueError, "3 or 4", lambda: cv.osd(grey, cv.Elements([[]]))),
        (ValueError, "tlPos", lambda: cv.Label("text", 9, fontColor=RED, bgColor=RED)),
        (TypeError, "got str", lambda: cv.Elements([["text"]])),
    ]:
        with pytest.raises(error, match=message):
            call()
