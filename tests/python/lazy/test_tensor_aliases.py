"""Lazy tensors share memory, carry gradients and meet torch's C++ code as real ones do."""

import collections
import copy
import io
import pickle
import subprocess
import sys

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from checks import never_computed
from headrace import transforms as T
from headrace.torch import to_device
from torch.utils.checkpoint import checkpoint
from torch.utils.dlpack import from_dlpack, to_dlpack
from torchvision import tv_tensors
from torchvision.transforms import v2

PIXELS = np.random.default_rng(0).integers(0, 256, (10, 12, 3), np.uint8)
Pair = collections.namedtuple("Pair", "first second")


def lazy():
    return T.ToTensor()(hr.from_array(PIXELS))


def real():
    return torch.from_numpy(PIXELS).permute(2, 0, 1).contiguous() / 255


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(context, gradient):
        return 2 * gradient * context.saved_tensors[0]


def capsule(x):
    window = from_dlpack(to_dlpack(x[..., 2:, 3:7]))
    window.add_(1)
    return window, x


def data_of_another(x):
    other = torch.zeros(1)
    other.data = x
    other.mul_(2)
    x.data = torch.ones(2)
    return other, x, from_dlpack(to_dlpack(x))


def own_function(x):
    x.requires_grad_()
    for _ in range(2):
        Square.apply(x).sum().backward()
    checkpoint(torch.sin, x, use_reentrant=True).sum().backward()
    return [x.grad]


def parameter(x):
    module = torch.nn.Module()
    module.image = torch.nn.Parameter(x)
    module.double().float()
    Square.apply(module.image).sum().backward()
    torch.optim.SGD(module.parameters(), 0.1).step()
    return [*module.parameters(), *copy.deepcopy(module).parameters()]


def first_used_under_modes(x):
    view, weight = x[None], torch.ones(1, requires_grad=True)
    with torch.inference_mode(), torch.device("meta"):
        view.sum()
    view.mul_(weight)
    x.sum().backward()
    return x, weight.grad


def storage_without_torch_function(x):
    with torch._C.DisableTorchFunctionSubclass():
        return [torch.empty(0).set_(x.untyped_storage()) + bool(x.data_ptr())]


def shared_memory(x):
    window = x[..., 1:, 1:]
    x.share_memory_()
    return window, torch.tensor([x.is_shared(), window.is_shared()])


def saved_views(x):
    file = io.BytesIO()
    torch.save([x, x[..., 2:, 2:]], file)
    whole, window = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    return whole, window.zero_()


def attributes(x):
    x.weight = torch.ones(2)
    return [each.weight for each in (copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x)))]


def strides(x):
    views = x[..., 2:5], torch.stack([x, x, x])[::2], torch.stack([x[None], x[None]])[:, 0]
    return [torch.tensor([*view.stride(), view.is_contiguous()]) for view in views]


USES = {
    **{
        use.__name__: use
        for use in (capsule, data_of_another, own_function, parameter, first_used_under_modes)
    },
    **{use.__name__: use for use in (storage_without_torch_function, shared_memory, saved_views, attributes)},
    "strides": strides,
    "grown": lambda x: [x.resize_(999)[:360]],
    "view before a change of shape": lambda x: [x[None], x.transpose_(1, 2)],
    "named tuple": lambda x: [torch.cat(Pair(x, x), 2)],
    "closure of func.grad": lambda x: [
        torch.func.grad(lambda a: (a * x).sum())(torch.ones(())),
        x + x.numpy(),
    ],
    "out": lambda x: [torch.from_dlpack(hr.stack([lazy().flip(1)], out=x[None])), x],
    "itself": lambda x: [
        torch.tensor([x.add_(1) is x, torch.neg(x, out=x) is x, x.float() is x, x.contiguous() is x])
    ],
    "compiled": lambda x: [torch.compile(lambda a: a.float()[None] * 2, backend="eager")(x)],
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.filterwarnings("ignore:Dynamo does not know", "ignore::DeprecationWarning")
def test_acts_as_a_real_tensor(use):
    for tensor, expected in zip(USES[use](lazy()), USES[use](real()), strict=True):
        assert torch.equal(tensor, expected)


IN_PLACE = {
    "Normalize": lambda M, x, inplace: M.Normalize([0.5] * 3, [0.25] * 3, inplace)(x),
    "normalize": lambda M, x, inplace: M.functional.normalize(x, [0.5], [0.25], inplace),
    "erase": lambda M, x, inplace: M.functional.erase(x, 1, 2, 3, 4, torch.ones(3, 1, 1), inplace),
    "after a crop": lambda M, x, inplace: M.Compose(
        [
            M.CenterCrop(6),
            M.Normalize([1], [2], inplace),
            M.CenterCrop(2),
            M.Normalize([3], [4], inplace),
            M.Pad(1),
        ]
    )(x),
}


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("make", [lazy, real, lambda: torch.stack([lazy(), lazy()])[1]])
@pytest.mark.parametrize("call", IN_PLACE)
def test_in_place_changes_the_input_and_computes_no_lazy_tensor(call, make, inplace, device):
    x, expected = make(), real()
    with never_computed():
        view, result, their_result = (
            x[None],
            IN_PLACE[call](T, x, inplace),
            IN_PLACE[call](v2, expected, inplace),
        )
        assert (result is x) == (their_result is expected)
        made = to_device([x, view, result], device)
    for tensor, right in zip(made, [expected, expected[None], their_result], strict=True):
        assert torch.equal(tensor.cpu(), right)


@pytest.mark.parametrize("make", [lazy, real])
def test_random_erasing_in_place(make):
    x = make()
    with hr.seed(1):
        expected = T.RandomErasing(1, value="random")(x)
    assert torch.equal(x, real())
    with hr.seed(1):
        assert T.RandomErasing(1, value="random", inplace=True)(x) is x
    assert torch.equal(x, expected)
    assert not torch.equal(x, real())


@pytest.mark.parametrize("make", [lazy, real])
def test_what_torchvision_takes_over_is_in_place_too(make):
    x, expected, noise = make(), real(), torch.rand(3, 3, 4)
    T.functional.erase(x, 1, 2, 3, 4, noise, inplace=True)
    assert torch.equal(x, v2.functional.erase(expected, 1, 2, 3, 4, noise))


SHARING = {
    "saturation of grey": lambda M, x: M.functional.adjust_saturation(x, 2),
    "hue of grey": lambda M, x: M.functional.adjust_hue(x, 0.2),
    "contrast of 1": lambda M, x: M.functional.adjust_contrast(x, 1),
    "grey of grey": lambda M, x: M.Grayscale()(x),
    "no jitter": lambda M, x: M.ColorJitter()(x),
    "same order": lambda M, x: M.functional.permute_channels(x, [0]),
    "no padding": lambda M, x: M.Pad(0)(x),
    "whole crop": lambda M, x: M.functional.crop(x, 0, 0, 10, 12),
    "same size": lambda M, x: M.Resize([10, 12])(x),
    "no turn": lambda M, x: M.functional.rotate(x, 0),
    "no zoom": lambda M, x: M.RandomZoomOut(p=0)(x),
}


@pytest.mark.parametrize("call", SHARING)
def test_a_step_that_changes_nothing_copies_where_torchvision_does(call):
    picture = PIL.Image.fromarray(PIXELS[..., 0])
    for x in T.PILToTensor()(picture), v2.PILToTensor()(picture):
        expected = v2.PILToTensor()(picture)
        SHARING[call](T, x).zero_(), SHARING[call](v2, expected).zero_()
        assert torch.equal(x, expected)
    if call != "same order":
        ours = hr.from_array(picture)
        assert (SHARING[call](T, ours) is ours) == (SHARING[call](v2, picture) is picture)


def test_a_view_of_a_real_tensor_follows_it_and_still_reaches_the_device(device):
    image, mask = real(), tv_tensors.Mask(torch.from_numpy(PIXELS[..., 0].copy()))
    with never_computed():
        views = T.CenterCrop(4)(image, mask)
        image.mul_(2), mask.add_(1)
        made = to_device(views, device)
    for tensor, right in zip(made, v2.CenterCrop(4)(image, mask), strict=True):
        assert (tensor.device, type(tensor)) == (torch.device(device), type(right))
        assert torch.equal(tensor.cpu(), right)


def test_an_image_whose_source_is_on_the_device_is_computed_into_torchs_memory(device):
    x = T.ToTensor()(hr.from_array(hr.Tensor(PIXELS).to(device)))
    assert torch.equal(x.resize_(999)[:360], real().flatten())


def test_a_mosaic_of_many_images_can_be_changed_in_place():
    def mosaic(M, images):
        canvas, *tiles = images
        for place, tile in enumerate(tiles):
            window = canvas[..., place:, 2 * place :]
            window[..., :4, :4] = tile[..., :4, :4]
            M.functional.normalize(window, [0.5], [2.0], inplace=True)
        return canvas

    pictures = [PIL.Image.fromarray(PIXELS + shift) for shift in range(5)]
    expected = mosaic(v2, [v2.functional.pil_to_tensor(picture) / 255 for picture in pictures])
    assert torch.equal(mosaic(T, [T.ToTensor()(picture) for picture in pictures]), expected)


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize("mixer", [T.MixUp, T.CutMix])
def test_mixing_keeps_the_class_of_a_batch(mixer, computed):
    images = T.ToImage()(torch.stack([lazy(), lazy()]))
    if computed:
        images.sum()
    assert isinstance(mixer(num_classes=2)(images, torch.arange(2))[0], tv_tensors.Image)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_an_edited_mask_stays_a_mask(duplicate):
    labels = PIXELS[..., 0].copy()
    mask = hr.Mask(PIL.Image.fromarray(labels))
    mask[mask > 99] = labels[labels > 99] = 0
    mask.add_(1)
    resized = T.Resize([7, 5])(duplicate(mask))
    assert isinstance(resized, hr.Mask)
    assert np.array_equal(resized, PIL.Image.fromarray(labels + 1).resize((5, 7), PIL.Image.NEAREST))


def test_without_torch():
    code = """if True:
        import copy, sys
        import numpy as np
        import headrace as hr
        from headrace import transforms as T

        pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)

        def use(x, crop, normalize):
            alias, wide, kept, window = x, x[None], copy.copy(x), crop(x)
            normalize(window)
            x += 1
            assert x is alias
            later = crop(x)
            np.copyto(x, 2 * x)
            np.putmask(x, x > 3, 0)
            normalize(later)
            x.shape = 3, 48
            return x, wide, kept, window, later, np.concatenate([x, x]), np.array(x.shape)

        def normalize(x):
            x -= 0.5
            x /= 0.25

        ours = use(T.ToTensor()(hr.from_array(pixels)), T.CenterCrop(4), T.Normalize([0.5], [0.25], True))
        floats = pixels.transpose(2, 0, 1).astype(np.float32, "C") / 255
        real = use(floats, lambda x: x[:, 1:5, 2:6], normalize)
        assert all(np.array_equal(a, b) for a, b in zip(ours, real, strict=True))
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)
