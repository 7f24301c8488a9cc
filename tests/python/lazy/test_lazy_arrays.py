"""A lazy NumPy array is safe in compiled code, and whatever is no image stays an ordinary array."""

import ctypes
import functools
import hashlib
import pickle
import random
import sys

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import simulation
import torch
from checks import jpeg, never_computed, pillow
from headrace._lazy._arrays import is_lazy
from headrace._lazy._storage import Site
from headrace._runtime._callee import callee
from headrace._runtime._forcing import on_forced
from headrace._tracing import tracing
from headrace.torch import DataLoader, to_device, wrap_dataset
from torchvision.transforms.functional import pil_to_tensor

FILE = jpeg(24, 20)
PIXELS = np.array(pillow(FILE))


def lazy():
    with tracing():
        array = np.array(hr.open(FILE))
    assert is_lazy(array)
    return array


READERS = {
    "buffer": lambda x: np.frombuffer(memoryview(x), np.uint8),
    "hash": lambda x: np.frombuffer(hashlib.sha1(x).digest(), np.uint8),
    "address": lambda x: np.frombuffer(ctypes.string_at(x.ctypes.data, x.nbytes), np.uint8),
    "interface": lambda x: np.array(PIL.Image.fromarray(x)),
    "dlpack": np.from_dlpack,
    "torch": lambda x: torch.from_numpy(x).numpy(),
    "tensor class": lambda x: torch.FloatTensor(x).numpy(),
    "asarray": lambda x: torch.asarray(x).numpy(),
    "reversed": lambda x: np.array(list(reversed(x))),
    "index": lambda x: np.arange(300)[x],
    "assigned": lambda x: (out := np.ndarray(x.shape), out.__setitem__(..., x))[0],
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "arithmetic": lambda x: x // 2 + 1,
}


@pytest.mark.parametrize("reader", READERS)
def test_outside_a_fetch_everything_gets_the_real_pixels(reader):
    result = READERS[reader](lazy())
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, READERS[reader](PIXELS), strict=True)


def test_it_passes_for_an_array_without_being_one():
    array = lazy()
    with never_computed():
        assert isinstance(array, np.ndarray)
        assert not issubclass(type(array), np.ndarray)
        assert (array.strides, array.nbytes, len(array)) == (PIXELS.strides, PIXELS.nbytes, 20)
        assert (array.flags["C_CONTIGUOUS"], array.flags.f_contiguous, array.flags.writeable) == (
            True,
            False,
            True,
        )


def test_a_write_through_the_buffer_shows_in_every_view():
    with tracing():
        array = lazy()
        view, tensor = array[::-1, 2:], torch.from_numpy(array)
    memoryview(array).cast("B")[-1] = 7
    assert view[0, -1, -1] == tensor[-1, -1, -1] == 7


def test_compiled_code_that_makes_arrays_gets_real_ones():
    """NumPy's generators call `np.empty` by name, and write into the result unchecked."""
    expected = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    with tracing():
        drawn = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
        assert type(functools.partial(np.asarray)(lazy())) is np.ndarray
    assert type(drawn) is np.ndarray
    assert np.array_equal(drawn, expected)


@pytest.mark.filterwarnings("ignore:you are shuffling")
def test_compiled_code_does_not_take_it_for_a_list():
    array, expected = lazy(), PIXELS.copy()
    with tracing():
        with pytest.raises((IndexError, TypeError)):
            torch.zeros([256] + [1] * 20)[array[..., 0].astype(int) // 256]
        np.random.default_rng(0).shuffle(array)
    np.random.default_rng(0).shuffle(expected)
    assert np.array_equal(array, expected)


def test_the_callee_is_known_only_for_a_direct_call():
    def is_direct(*args, **kwargs):
        return callee(sys._getframe(1)) is is_direct

    holder, one = functools.partial(int), 1
    holder.function = is_direct
    for _ in range(40):  # Python specialises the calls.
        assert is_direct()
        assert holder.function(one if one else 2, [each for each in "ab" if each], key=one or 3)
        assert is_direct(*[1], **{"key": 2})
        assert not next(map(is_direct, [1]))
        assert not functools.partial(is_direct)()


def test_a_picture_of_one_channel_shares_the_array_as_in_pillow():
    def use(array):
        plane = array[..., 0].copy()
        shown, copied, edited = (PIL.Image.fromarray(each) for each in (plane, array, plane))
        edited.paste(9, (0, 0, 4, 4))
        plane[2:5] = array[2:5] = 0
        return [each.tobytes() for each in (shown, copied, edited)]

    expected = use(PIXELS.copy())
    with tracing():
        assert use(lazy()) == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((40, 5), np.float32),
        lambda: np.zeros((80, 32, 32), np.float32),
        lambda: np.zeros((64, 64), np.uint8),
        lambda: np.zeros((20, 1024, 3), np.float32),
        lambda: np.zeros((32, 32, 3), np.uint8, order="F"),
        lambda: np.array([[1, 2], [3, 4]]),
        lambda: torch.ones((4, 32, 32), dtype=torch.bool),
        lambda: torch.zeros(128, 1000),
        lambda: torch.zeros(3, 32, 32, requires_grad=True),
        lambda: torch.zeros(3, 32, 32, device="meta"),
    ],
)
def test_labels_are_ordinary(make, monkeypatch):
    monkeypatch.setattr(Site, "has_masks", False)
    with tracing():
        assert type(make()) in (np.ndarray, torch.Tensor)


def test_a_line_whose_canvases_never_get_an_image_makes_real_ones():
    with tracing():
        labels = [np.zeros((32, 32, 3), np.uint8) for _ in range(20)]
        for _ in range(20):
            canvas = np.zeros((32, 32, 3), np.uint8)
            canvas[:20, :24] = lazy()
            assert is_lazy(canvas)
    assert {type(each) for each in labels[4:]} == {np.ndarray}
    with never_computed():
        assert not np.any(labels)


def test_a_file_is_not_decoded_for_every_copy_that_is_read():
    lines = []
    with tracing(), on_forced(lambda *line: lines.append(line)):
        array = lazy()
        counts = [(array == level).sum() for level in range(256)]
    assert counts == np.bincount(PIXELS.ravel(), minlength=256).tolist()
    assert len(lines) == 3


def test_a_recipe_fills_and_sends_its_table_once():
    def bytes_of(count):
        with tracing():
            images = [
                ((lazy() / 255 - np.array([0.4, 0.5, 0.6])) / 0.2).astype(np.float32) for _ in range(count)
            ]
            return len(pickle.dumps(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)))

    assert bytes_of(9) - bytes_of(1) < 8 * (len(FILE) + 256)


def read_from_the_device(device):
    with tracing():
        image = hr.from_array(hr.Tensor(PIXELS).to(device))
        arrays = (
            np.array(image)[::-1].copy(),
            np.array(image) / 255,
            np.array(image).reshape(4, 5, -1).T.copy(),
        )
        tensor = torch.from_numpy(np.array(image)).permute(2, 0, 1).bfloat16()
    return [*map(np.asarray, arrays), tensor.sum(0).float().numpy()]


def test_pixels_that_a_gpu_holds_reach_the_host(device):
    tensor = torch.from_numpy(PIXELS).permute(2, 0, 1).bfloat16()
    expected = PIXELS[::-1], PIXELS / 255, PIXELS.reshape(4, 5, -1).T, tensor.sum(0).float().numpy()
    np.testing.assert_equal(read_from_the_device(device), expected)
    np.testing.assert_equal(simulation.run(read_from_the_device, "cuda:0", execute=True), expected)


def test_a_pickle_keeps_the_order_in_memory(device):
    expected = pil_to_tensor(pillow(FILE))
    with tracing(), never_computed():
        tensor = pickle.loads(pickle.dumps(pil_to_tensor(hr.open(FILE))))
        made = to_device(tensor, device)
    assert tensor.stride() == made.stride() == expected.stride()
    assert torch.equal(made.cpu(), expected)


class NeedsTrueArrays(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        factor, array = random.random(), np.array(hr.open(FILE))
        return np.ndarray.sum(array) * factor


def test_a_wrapped_dataset_that_refuses_a_lazy_array_runs_again_with_the_same_draws():
    def collate(sums):
        return np.ndarray.sum(np.ones((32, 32, 3), np.uint8)), sums

    first, second = (
        list(DataLoader(dataset, 2, collate_fn=collate, seed=0, device="cpu"))
        for dataset in (NeedsTrueArrays(), wrap_dataset(NeedsTrueArrays()))
    )
    assert first == second
    assert type(wrap_dataset(Arrays())[0]) is np.ndarray


class Arrays(NeedsTrueArrays):
    def __getitem__(self, index):
        return np.array(hr.open(FILE))
