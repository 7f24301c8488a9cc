"""A signal's handler runs in the middle of a long call, and what it raises drops the rest of the work."""

import contextlib
import signal

import headrace as hr
import numpy as np
import pytest
from headrace import _core
from PIL import Image
from routes import routed
from support import encode, noise_photo

COUNT = 4000
UNTOUCHED = 7


@contextlib.contextmanager
def soon(handler):
    """The timer counts this process's work, so a busy machine does not make it early."""
    before = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


@pytest.fixture(scope="module")
def slow_file():
    return encode(Image.new("RGB", (1500, 1500), "white"), "png")


def many_files(file):
    return hr.Batch([file] * COUNT).resize((1, 1))


def views_of_one_file(file):
    """Far more work than the pool's threads can do while the caller is held up, as by Python's collector."""
    image = hr.open(file)
    views = [image.resize((32, 1), Image.LANCZOS, (n / COUNT, 0, 1500, 1500)) for n in range(COUNT)]
    return hr.Batch(views).resize((1, 1))


@pytest.mark.parametrize("images", [many_files, views_of_one_file])
@pytest.mark.parametrize(("call", "threads"), [("stack", 1), ("stack_into", 3)])
def test_ctrl_c_drops_the_rest_of_a_batch(slow_file, monkeypatch, threads, images, call):
    monkeypatch.setattr(hr.settings, "threads", threads)
    batch, out = images(slow_file), np.full((COUNT, 3, 1, 1), UNTOUCHED, np.uint8)
    calls = {
        "stack": lambda: hr.stack(batch, out=out),
        "stack_into": lambda: _core.stack_into([batch._batch], [out], [None], None, "raise"),
    }
    with pytest.raises(KeyboardInterrupt), soon(signal.default_int_handler):
        calls[call]()
    assert (out == UNTOUCHED).mean() > 0.5
    assert (hr.stack(batch[:4], device="cpu").numpy() == 255).all()


def test_ctrl_c_ends_compute_on_any_device(slow_file, device, monkeypatch):
    """Signals that wait for the call's end count as one, and the handler raises only at the second."""
    monkeypatch.setattr(hr.settings, "threads", 2)
    batch, handled = many_files(slow_file), []

    def handler(*arguments):
        if handled:
            raise KeyboardInterrupt
        handled.append(signal.setitimer(signal.ITIMER_PROF, 0.1))

    # A GPU would be done before the second signal.
    with routed(_core.Routing.HOST), pytest.raises(KeyboardInterrupt), soon(handler):
        hr.compute(batch, device=device)
    assert (hr.stack(batch[:4], device=device).numpy() == 255).all()


def test_a_handler_that_returns_may_compute_and_changes_nothing(monkeypatch):
    monkeypatch.setattr(hr.settings, "threads", 1)
    photo, handled = noise_photo(400, 400), []
    image = hr.open(encode(photo, "png"))
    views = [image.rotate(n % 2 + 1, Image.BICUBIC).resize((8, 8)) for n in range(80)]
    other = hr.Batch([encode(Image.new("RGB", (400, 400)), "png")]).resize((8, 8))
    with soon(lambda *_: handled.append(hr.stack(other, device="cpu").numpy().any())):
        made = hr.stack(views, device="cpu", layout="NHWC").numpy()
    assert not any(handled)
    wanted = [np.asarray(photo.rotate(angle, Image.BICUBIC).resize((8, 8))) for angle in (1, 2)]
    np.testing.assert_array_equal(made, wanted * 40)
