"""Batches whose images have many sources and share some, also after their way through the loader's ring."""

import gc
import io
import os
import weakref

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import simulation
from headrace import _core
from headrace._io import _memory_files
from support import encode, failing_late, noise_photo

SIDE = 16
PHOTOS = [noise_photo(SIDE, SIDE, seed) for seed in range(12)]
FILES = [
    *(encode(photo) for photo in PHOTOS[:8]),
    encode(PHOTOS[8], progressive=True),
    encode(PHOTOS[9], "PNG"),
    encode(PHOTOS[10].quantize(9), "PNG"),
    encode(PHOTOS[11], "WEBP"),
]
PIXELS = [np.asarray(PIL.Image.open(io.BytesIO(file)).convert("RGB")) for file in FILES]
LEVELS = np.random.default_rng(0).normal(size=(1, 256, 3)).astype(np.float32)
CORNERS = [(-3, -5), (13, -5), (-3, 11), (14, 12)]


def mosaics(count, distinct):
    """Each shows four of `distinct` nodes. All share a canvas and a table."""
    random = np.random.default_rng(count)
    tiles = [_core.open_bytes(FILES[i % 12], f"file {i}").convert("RGB") for i in range(distinct)]
    tiles[1] = _core.from_pixels(PIXELS[1])
    canvas, table = _core.constant((24, 20), 114, "RGB"), _core.from_pixels(LEVELS)
    nodes, expected = [], []
    for _ in range(count):
        node, picture = canvas, PIL.Image.new("RGB", canvas.size, (114,) * 3)
        for corner, tile in zip(CORNERS, random.integers(distinct, size=4), strict=True):
            node = node.paste_at(tiles[tile], *corner)
            picture.paste(PIL.Image.fromarray(PIXELS[tile % 12]), corner)
        nodes.append(node.record("look_up", table))
        expected.append(LEVELS[0][np.asarray(picture), range(3)])
    return _core.Batch(nodes), np.stack(expected)


def stacked(batch, device, on_error="raise"):
    return _core.stack(batch, device, None, None, "NHWC", None, None, on_error)


def check_mosaics(device, shapes):
    threads, hr.settings.threads = hr.settings.threads, 4
    try:
        for count, distinct in shapes:
            batch, expected = mosaics(count, distinct)
            np.testing.assert_array_equal(stacked(batch, device).numpy(), expected)
    finally:
        hr.settings.threads = threads


# One set of sources; one set that is cut into tasks; and enough tasks to be planned on several threads.
@pytest.mark.parametrize("shape", [(6, 12), (80, 100), (130, 9000)])
def test_mosaics(device, shape):
    check_mosaics(device, [shape])


def test_mosaics_on_the_simulated_driver():
    simulation.run(check_mosaics, "cuda:0", [(6, 12), (100, 4000)], execute=True)


def launches(counts):
    made = [0]
    for count in counts:
        stacked(mosaics(count, 8)[0], "cuda:0")
        made.append(sum(simulation.counters().launches.values()))
    return np.diff(made).tolist()


def test_launches_do_not_grow_with_the_number_of_mosaics():
    few, many = simulation.run(launches, (8, 200))
    assert few == many


@pytest.mark.parametrize("x", [4, 99], ids=["shown", "outside"])
def test_a_bad_tile_fails_only_its_own_mosaics(device, x):
    good, bad = _core.open_bytes(FILES[0]), _core.open_bytes(failing_late(FILES[1]), "bad.jpg")
    made = stacked(_core.Batch([good.paste_at(bad, x, 4), good]), device, "zeros")
    assert [(error.index, error.source) for error in made.failures] == [(0, "bad.jpg")]
    np.testing.assert_array_equal(made.numpy(), [0 * PIXELS[0], PIXELS[0]])


@pytest.fixture
def ring():
    descriptor = _memory_files.create("ring")
    os.posix_fallocate(descriptor, 0, _core.Ring.SLOTS)
    return _core.Ring(descriptor, 64 << 20)


def test_a_received_batch_is_the_one_that_was_sent(device, ring):
    batch, expected = mosaics(20, 12)
    deep = _core.open_bytes(encode(PIL.Image.new("I;16", (3, 2), 999), "PNG"))
    sent = _core.Batch([*batch.nodes(), deep, _core.stand_in("lost.jpg", "it is empty")], (2, 11))
    received, attached = ring.receive(ring.send(sent, b"labels"))
    assert (attached, received.__getstate__()) == (b"labels", sent.__getstate__())
    assert received.images_from_files == 21
    assert received.needs_host_decoder == sent.needs_host_decoder
    np.testing.assert_array_equal(stacked(received.take(0, (20,)), device).numpy(), expected)


def test_received_images_are_ordinary_and_keep_their_owner(device, ring):
    class Owner:
        pass

    owner = Owner()
    alive = weakref.ref(owner)
    sent = _core.open_bytes(FILES[0]).paste_at(
        _core.open_bytes(FILES[10], "palette.png").convert("RGB"), 0, 8
    )
    node = ring.receive(ring.send(_core.Batch([sent]), b""), owner)[0][0]
    tile = node.operations()[-1][1]["other"].source()
    flipped = node.transpose(1)
    del owner, node
    np.testing.assert_array_equal(
        stacked(_core.Batch([flipped]), device).numpy()[0, ::-1], [*PIXELS[0][:8], *PIXELS[10][:8]]
    )
    del flipped
    assert (tile.name, tile.encoded(), alive() is None) == ("palette.png", FILES[10], False)
    np.testing.assert_array_equal(stacked(_core.Batch([tile.convert("RGB")]), device).numpy()[0], PIXELS[10])
    del tile
    gc.collect()
    assert alive() is None
