"""A chain of any length is computed, stored and freed, also on a thread with a small stack."""

import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import headrace as hr
import numpy as np
import PIL.Image
import torch
from checks import assert_computes_to, assert_same_image, jpeg, never_computed, pillow
from headrace import transforms
from headrace.compat import pil
from support import encode, noise_photo
from torchvision.transforms import v2

DATA = jpeg(12, 9)
STEPS = 2501


def on_a_small_stack(function):
    before = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()
    finally:
        threading.stack_size(before)


def turned(image, steps):
    for step in range(steps):
        image = image.transpose(step % 7)
        if step % 500 == 0:
            image = image.resize((11 + step % 3, 8))
    return image


def test_images_and_batches(device):
    # Our decoder refuses a wrong checksum, so this chain is recorded again on Pillow's pixels.
    refused = bytearray(encode(noise_photo(12, 9), "PNG"))
    refused[-13] ^= 1
    files, steps = [DATA, bytes(refused)], 20_000
    expected = [turned(pillow(data), steps) for data in files]

    def check():
        with never_computed():
            images, batch = [turned(hr.open(data), steps) for data in files], turned(hr.Batch(files), steps)
            for each in (images, batch):
                assert_computes_to(pickle.loads(pickle.dumps(each)), expected, device)

    on_a_small_stack(check)


def test_a_batch_that_is_transformed_again_and_again(device):
    def check():
        batch, flip = hr.Batch([DATA]), transforms.Compose([transforms.RandomHorizontalFlip(1)] * 3)
        for _ in range(2 * STEPS):
            batch = flip(batch)
        assert_computes_to(batch, [pillow(DATA)], device)

    on_a_small_stack(check)


def test_a_chain_of_second_inputs(device):
    image, expected = hr.open(DATA)._content, pillow(DATA)
    first, other = hr.open(jpeg(12, 9, 1))._content, pillow(jpeg(12, 9, 1))
    for _ in range(STEPS):
        image, expected = first.record("blend", image, alpha=1.01), PIL.Image.blend(other, expected, 1.01)
    held = [hr.Image._lazy(image)]
    del image
    on_a_small_stack(lambda: assert_computes_to([pickle.loads(pickle.dumps(held.pop()))], [expected], device))


def test_transforms_and_lazy_tensors(device):
    def made(library, image):
        steps = [library.RandomHorizontalFlip(1), library.RandomInvert(1)] * STEPS
        tensor = library.ToImage()(library.Compose(steps)(image))
        for _ in range(STEPS):
            tensor = library.functional.vertical_flip(tensor)
        return tensor

    with never_computed():
        stacked = hr.stack([made(transforms, hr.open(DATA))], device=device)
    assert torch.equal(torch.from_numpy(stacked.numpy())[0], made(v2, pillow(DATA)))


def test_many_pastes_and_blends_keep_few_images():
    def sheet(library):
        canvas = library.Image.open(io.BytesIO(DATA)).resize((100, 100))
        mean = library.Image.new("RGB", (12, 9))
        for n in range(STEPS):
            x, y = n % 50 * 2, n // 50 * 2
            canvas.paste((n % 256, 0, 0), (x, y, x + 1, y + 2))
            if n % 4 == 0:
                mean = library.Image.blend(mean, library.Image.new("RGB", (12, 9), (n % 256, 9, 0)), 0.1)
        return canvas, mean

    ours = sheet(pil)
    assert all(len(pickle.dumps(image)) < 100_000 for image in ours)
    assert np.array_equal(ours[0].matrix, np.diag([100 / 12, 100 / 9, 1]))
    for image, expected in zip(ours, sheet(PIL), strict=True):
        assert_same_image(image, expected)
