"""A lazy tensor behaves as the torch tensor that it stands for."""

import copy
import pickle
import subprocess
import sys
from multiprocessing.reduction import ForkingPickler

import headrace as hr
import numpy as np
import pytest
import torch
from checks import jpeg, nchw, pillow
from headrace._lazy._values import lazy_batch_of, node_of, wrap
from headrace._runtime._forcing import on_forced
from torch.utils.data import DataLoader, default_collate
from torchvision import tv_tensors
from torchvision.transforms import v2

FILES = [jpeg(24, 16, seed) for seed in range(4)]
each_form = pytest.mark.parametrize("form", ["tensor", "tv_image"])


def lazy(form="tensor"):
    return [wrap(node_of(hr.open(data)).as_form(form)) for data in FILES]


def real(form="tensor"):
    tensors = [torch.from_numpy(pixels.copy()) for pixels in nchw(map(pillow, FILES))]
    return tensors if form == "tensor" else list(map(tv_tensors.Image, tensors))


def assert_same_tensor(tensor, expected):
    assert (tensor.shape, tensor.dtype, tensor.device) == (expected.shape, expected.dtype, expected.device)
    assert isinstance(tensor, tv_tensors.Image) == isinstance(expected, tv_tensors.Image)
    assert torch.equal(tensor, expected)


def clips(x):
    return torch.stack([torch.stack(x[:2]), torch.stack(x[2:])])


RECORDED = {
    "nothing": lambda x: x[0],
    "stack": torch.stack,
    "stack at a negative dimension": lambda x: torch.stack(x, dim=-4),
    "stack clips": clips,
    "stack at dimension 1": lambda x: torch.stack([torch.stack(x), torch.stack(x[::-1])], 1),
    "cat": lambda x: torch.cat([torch.stack(x[:3]), x[3].unsqueeze(0)]),
    "cat at dimension 1": lambda x: torch.cat([clips(x), clips(x[::-1])[:, :1]], dim=1),
    "collate": lambda x: default_collate([{"image": image, "label": 1} for image in x])["image"],
    "to": lambda x: x[0].to(torch.float32).to(dtype=torch.bfloat16),
    "float": lambda x: torch.stack(x).float().contiguous(),
    "half": lambda x: x[0].half(),
    "bfloat16": lambda x: x[0].bfloat16(),
    "contiguous": lambda x: x[0].contiguous(),
    "index": lambda x: clips(x)[1][-1],
    "slice": lambda x: clips(x)[None, :, 1:],
    "new dimension": lambda x: x[0][None],
    "permutation": lambda x: torch.stack(x)[torch.tensor([2, 0, 0])],
    "iterate": lambda x: torch.stack(list(torch.stack(x))[::-1]),
    "unsqueeze": lambda x: torch.unsqueeze(torch.stack(x), 1),
    "pickle": lambda x: pickle.loads(pickle.dumps(x[0])),
    "deep copy": lambda x: copy.deepcopy(x[0]),
}
OTHERS = {
    "arithmetic": lambda x: 2 * x[0].float() - x[1],
    "with a plain tensor": lambda x: torch.stack([torch.ones(3, 16, 24), x[0]]),
    "mixed types": lambda x: torch.stack([x[0], x[1].float()]),
    "stack inside": lambda x: torch.stack(x, 1),
    "cat channels": torch.cat,
    "cat channels of batches": lambda x: torch.cat([torch.stack(x)] * 2, 1),
    "index inside": lambda x: torch.stack(x)[1:, 0, ..., 3],
    "empty slice": lambda x: torch.stack(x)[2:2],
    "unsqueeze inside": lambda x: x[0].unsqueeze(-1),
    "permute": lambda x: x[0].permute(1, 2, 0),
    "double": lambda x: x[0].to(torch.float64),
    "float to integer": lambda x: x[0].float().to(torch.uint8),
    "cpu": lambda x: x[0].to("cpu", torch.float16),
    "channels last": lambda x: torch.stack(x).contiguous(memory_format=torch.channels_last),
    "clone": lambda x: x[0].clone(),
    "numpy": lambda x: torch.from_numpy(np.asarray(x[0]) + x[1].numpy()),
    "list": lambda x: torch.tensor(x[0].tolist()),
    "dlpack": lambda x: torch.from_dlpack(x[0]),
    "as tensor": lambda x: torch.as_tensor(x[0], dtype=torch.float64),
    "copied from": lambda x: torch.zeros(3, 16, 24).copy_(x[0]),
    "keyword": lambda x: torch.add(input=x[0], other=x[1]),
    "convolution": lambda x: torch.nn.functional.conv2d(torch.stack(x).float(), torch.ones(1, 3, 1, 1)),
    "tv image": lambda x: tv_tensors.Image(x[0]),
    "v2": lambda x: v2.Compose([v2.Resize(9), v2.RandomHorizontalFlip(1), v2.ToDtype(torch.float32, True)])(
        x[0]
    ),
    "v2 pure": lambda x: v2.ToPureTensor()(x[0]).clone(),
    "pillow": lambda x: v2.functional.pil_to_tensor(v2.functional.to_pil_image(x[0])),
}


@each_form
@pytest.mark.parametrize("use", RECORDED)
def test_uses_that_stay_lazy(use, form, device):
    expected = RECORDED[use](real(form))
    with on_forced(lambda *_: pytest.fail("computed")):
        tensor = RECORDED[use](lazy(form))
        assert isinstance(tensor, torch.Tensor)
        assert (tensor.size(), tensor.ndim, len(tensor)) == (expected.size(), expected.ndim, len(expected))
        assert (tensor.numel(), tensor.is_floating_point()) == (
            expected.numel(),
            expected.is_floating_point(),
        )
        assert lazy_batch_of(tensor).shape == expected.shape[:-3]
        assert torch.equal(torch.from_dlpack(hr.stack([tensor], device=device))[0].cpu(), expected)
    assert_same_tensor(tensor.to(device, non_blocking=True), expected.to(device))
    assert_same_tensor(tensor, expected)


@each_form
@pytest.mark.parametrize("use", OTHERS)
def test_other_uses(use, form):
    assert_same_tensor(OTHERS[use](lazy(form)), OTHERS[use](real(form)))


def test_to_a_device_with_a_type_and_a_memory_format(device):
    options = {"device": device, "dtype": torch.float16, "memory_format": torch.channels_last}
    tensor = torch.stack(lazy()).to(**options)
    assert type(tensor) is torch.Tensor
    assert tensor.is_contiguous(memory_format=torch.channels_last)
    assert_same_tensor(tensor, torch.stack(real()).to(**options))


@each_form
def test_changes_persist_and_reach_views_but_no_copies(form, device):
    def change(x):
        earlier, batch = x[0].float(), torch.stack(x)
        row, wide = batch[2], x[1].unsqueeze(0)
        x[0][:, :4] = 9
        x[0] += 1
        wide.mul_(2)
        batch[1][0].zero_()
        batch.add_(3)
        x[2].numpy()[0] = 5
        x[3].unsqueeze_(0)
        return [
            earlier,
            batch,
            row,
            wide,
            *x,
            torch.stack(x[:3]),
            x[0].half(),
            pickle.loads(pickle.dumps(x[1])),
        ]

    for tensor, expected in zip(change(lazy(form)), change(real(form)), strict=True):
        assert_same_tensor(tensor, expected)
        assert torch.equal(torch.from_dlpack(hr.stack([tensor], device=device))[0].cpu(), expected)


@each_form
@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize("target", range(8))
def test_becoming_other_content_reaches_every_view(form, computed, target):
    def family(x):
        batch = clips(x)
        return [x[0], x[0][None], x[0].contiguous(), batch, batch[1], batch[1][0], batch[:, 1:], batch[0][1]]

    tensors, expected = family(lazy(form)), family(real(form))
    copies = [torch.stack([tensor]) for tensor in tensors]
    images = lazy_batch_of(tensors[target])
    inverted = hr._core.Batch([node.invert() for node in images.nodes()], images.shape)
    if computed:
        tensors[target].sum()
    tensors[target]._write(inverted if images.shape else inverted[0])
    expected[target].bitwise_not_()
    assert (lazy_batch_of(tensors[target]) is None) == computed
    for tensor, wanted in zip(tensors, expected, strict=True):
        assert torch.equal(torch.from_dlpack(hr.stack([tensor], device="cpu"))[0], wanted)
    for tensor, wanted in zip(tensors, expected, strict=True):
        assert_same_tensor(tensor, wanted)
    for tensor, wanted in zip(copies, family(real(form)), strict=True):
        assert torch.equal(tensor[0], wanted)


def test_torch_loads_what_it_saved(tmp_path):
    torch.save({"images": torch.stack(lazy())}, tmp_path / "cache.pt")
    assert_same_tensor(torch.load(tmp_path / "cache.pt", weights_only=True)["images"], torch.stack(real()))


def test_is_computed_once():
    calls, tensor = [], lazy()[0]
    with on_forced(lambda file, _: calls.append(file)):
        assert tensor.sum() + tensor.max() == real()[0].sum() + real()[0].max()
        assert repr(tensor) == repr(real()[0])
    assert calls == [__file__]
    assert node_of(tensor) is None
    assert lazy_batch_of(tensor) is None


def test_unequal_sizes_give_torchs_error():
    with pytest.raises(RuntimeError, match="equal size"):
        torch.stack([lazy()[0], wrap(node_of(hr.open(jpeg())).as_form("tensor"))])


@each_form
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_stays_lazy_through_torchs_own_workers(form):
    (batch,) = DataLoader(lazy(form), batch_size=4, num_workers=1)
    for tensor in (batch, pickle.loads(ForkingPickler.dumps(batch))):
        assert lazy_batch_of(tensor).shape == (4,)
        assert_same_tensor(tensor, torch.stack(real()))


def test_is_an_array_without_torch(device):
    code = f"""if True:
        import pickle, sys
        import numpy as np
        import headrace as hr
        from checks import jpeg, nchw, pillow
        from headrace._lazy._values import node_of, wrap

        expected = nchw([pillow(jpeg())])[0]
        array = pickle.loads(pickle.dumps(wrap(node_of(hr.open(jpeg())).as_form("tv_image"))))
        assert (array.shape, array.dtype, array.ndim, len(array)) == ((3, 30, 40), np.uint8, 3, 3)
        assert np.array_equal(hr.stack(array[None], device={device!r}).numpy()[0], expected)
        assert node_of(array) is not None
        assert np.array_equal(array / 2, expected / 2) and array.sum() == expected.sum()
        array[0] = expected[0] = 4
        assert np.array_equal(np.from_dlpack(array), expected)
        assert np.array_equal(hr.stack([array], device={device!r}).numpy()[0], expected)
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)
