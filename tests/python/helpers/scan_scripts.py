"""Progressive JPEG files with any scan script. A scan is (components, first, last, shift before, shift)."""

import tempfile
from itertools import pairwise
from random import Random

from support import cjpeg, encode, noise_photo

ALL = (0, 1, 2)


def refinements(components, first, last, shift):
    return [(components, first, last, before, before - 1) for before in range(shift, 0, -1)]


def mozjpeg(split, luma_shift, chroma_shift, dc_scans):
    """The family of scripts among which mozjpeg chooses."""
    scans = [(components, 0, 0, 0, 0) for components in dc_scans]
    shifts = [luma_shift, chroma_shift, chroma_shift]
    for first, last in [(1, split), (split + 1, 63)] if split else [(1, 63)]:
        scans += [((c,), first, last, 0, shifts[c]) for c in ALL]
    return scans + [scan for c in ALL for scan in refinements((c,), 1, 63, shifts[c])]


MOZJPEG = [
    mozjpeg(8, 2, 0, [ALL]),
    mozjpeg(2, 1, 1, [(0,), (1,), (2,)]),
    mozjpeg(5, 3, 2, [(0,), (1, 2)]),
    mozjpeg(18, 0, 0, [(0,), (1,), (2,)]),
    mozjpeg(0, 0, 0, [ALL]),
]


def any_script(random, components=ALL):
    """Bands of any width and depth, whose scans are shuffled as far as the format allows."""
    groups = random.choice([[components], [(c,) for c in components], [components[:1], components[1:]]])
    scans, queues = [], []
    for group in filter(None, groups):
        scans.append((group, 0, 0, 0, shift := random.randrange(4)))
        queues.append(refinements(group, 0, 0, shift))
    for c in components:
        edges = [1, *sorted(random.sample(range(2, 64), random.randrange(4))), 64]
        for first, stop in pairwise(edges):
            shift = random.randrange(5)
            queues.append([((c,), first, stop - 1, 0, shift), *refinements((c,), first, stop - 1, shift)])
    while queues := [queue for queue in queues if queue]:
        scans.append(random.choice(queues).pop(0))
    return scans


def with_script(image, scans, *options):
    with tempfile.NamedTemporaryFile("w") as script:
        for components, *numbers in scans:
            print(*components, ":", *numbers, ";", file=script, flush=True)
        return cjpeg(image, "-scans", script.name, *options)


def progressive_files(width, height):
    """One of each kind, for a fuzzer or mutations to start from."""
    random, photo = Random(0), noise_photo(width, height)
    return [
        *(encode(photo, progressive=True, subsampling=n, quality=(98, 85, 40)[n]) for n in range(3)),
        encode(photo, progressive=True, restart_marker_blocks=5),
        encode(photo.convert("L"), progressive=True, quality=100),
        *(with_script(photo, scans, "-quality", 92) for scans in MOZJPEG[:3]),
        with_script(photo, any_script(random), "-quality", 95, "-sample", "1x2"),
        with_script(photo, any_script(random), "-restart", 1),
        with_script(photo, any_script(random, (0,)), "-grayscale", "-quality", 95),
    ]
