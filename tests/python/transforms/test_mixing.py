"""MixUp and CutMix, on lazy and on computed batches."""

import headrace as hr
import pytest
import torch
from colour_support import COUNT, assert_same_spread, traced
from draw_log import logged_draws
from headrace import _core
from headrace import transforms as T
from headrace.torch import DataLoader
from support import encode, noise_photo
from torch.utils.data import default_collate
from torchvision import tv_tensors
from torchvision.transforms import v2

PICTURES = [noise_photo(24, 17, seed) for seed in range(5)]
FLOATS = torch.stack([v2.functional.pil_to_tensor(picture) / 255 for picture in PICTURES])
LABELS = torch.tensor([3, 0, 6, 3, 1])


def replayed(draws, images, labels):
    ((name, drawn),) = [draw for draw in draws if draw[0] != "RandomChoice"]
    box = [int(drawn.get(edge, 0)) for edge in ("x1", "y1", "x2", "y2")]
    params = {**drawn, "box": box, "labels": labels, "batch_size": len(labels)}
    theirs = getattr(v2, name)(num_classes=7)
    return theirs.transform(images, params), theirs.transform(labels, params)


def assert_equal(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_equals_torchvision(name, dtype, device):
    transform = getattr(T, name)(num_classes=7)
    to_float = T.Compose([T.ToTensor(), T.ToDtype(dtype)])
    for seed in range(8):
        lazy, labels = default_collate(
            [(to_float(p), int(label)) for p, label in zip(PICTURES, LABELS, strict=True)]
        )
        for images in (lazy, to_float(hr.Batch(PICTURES)), FLOATS.to(dtype)):
            (mixed, shares), draws = traced(transform, images, labels, seed=seed)
            if type(images) is not torch.Tensor:
                mixed = torch.from_dlpack(hr.stack(mixed, device=device).to("cpu"))
            assert_equal((mixed, shares), replayed(draws, FLOATS.to(dtype), LABELS))


def test_computed_batches_keep_their_device_type_and_structure(device):
    clips = tv_tensors.Video(torch.stack([FLOATS, FLOATS.flip(0)], 1).to(device))
    soft = torch.rand(5, 7, device=device)
    for transform in (T.MixUp(), T.CutMix()):
        result, draws = traced(transform, {"clips": clips, "label_ids": LABELS, "Labels": soft}, seed=1)
        assert type(result["clips"]) is tv_tensors.Video
        assert result["clips"].device == clips.device
        assert result["label_ids"] is LABELS
        assert_equal((result["clips"], result["Labels"]), replayed(draws, clips, soft))


def test_lazy_clips_of_bytes(device):
    clips = T.PILToTensor()(hr.Batch([[picture, PICTURES[0]] for picture in PICTURES]))
    choice = T.RandomChoice([T.CutMix(num_classes=7, labels_getter=lambda batch: batch[0])] * 2)
    (shares, mixed), draws = traced(choice, LABELS, clips, seed=1)
    video = tv_tensors.Video(torch.from_dlpack(hr.stack(clips, device="cpu")))
    expected, labels = replayed(draws, video, LABELS)
    assert_equal(
        (torch.from_dlpack(hr.stack(mixed, device=device).to("cpu")), shares), (expected.data, labels)
    )


@pytest.mark.parametrize("alpha", [0.2, 1.0, 4.0])
def test_draws(alpha):
    picture = torch.zeros(1, 17, 24)
    torch.manual_seed(0)
    mix_up, cut_mix = v2.MixUp(alpha=alpha), v2.CutMix(alpha=alpha)
    blends = [_core.transforms.Mixing.draw(alpha, None, position, 0, None) for position in range(COUNT)]
    # torch draws in float32, and stays a little inside the ends.
    clipped = [
        torch.tensor(weights).clamp(1e-6, 1 - 1e-6)
        for weights in ([blend.weight for blend in blends], [mix_up.make_params([])["lam"] for _ in blends])
    ]
    assert_same_spread(*clipped)
    ours = [_core.transforms.Mixing.draw(alpha, (17, 24), position, 0, None) for position in range(COUNT)]
    theirs = [cut_mix.make_params([picture]) for _ in ours]
    assert_same_spread([paste.weight for paste in ours], [params["lam_adjusted"] for params in theirs])
    for edge in range(4):
        assert_same_spread([paste.box[edge] for paste in ours], [params["box"][edge] for params in theirs])


class Pictures(torch.utils.data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        return T.ToTensor()(hr.from_array(PICTURES[index % 5])), int(LABELS[index % 5])


def mixing_collate(samples):
    mix = T.RandomChoice([T.MixUp(alpha=0.8, num_classes=7), T.CutMix(num_classes=7)])
    with logged_draws() as draws:
        images, labels = mix(*default_collate(samples))
    return images, labels, [(name, drawn) for name, _, drawn in draws]


def test_in_a_workers_collate_fn(device):
    loader = DataLoader(
        Pictures(), 5, num_workers=1, collate_fn=mixing_collate, device=device, seed=0, strict=True
    )
    names = set()
    for images, labels, draws in loader:
        assert images.device == torch.device(device)
        assert_equal((images, labels), replayed(draws, FLOATS, LABELS))
        names.add(draws[-1][0])
    assert names == {"MixUp", "CutMix"}


def test_a_bad_file_spares_its_neighbour(device):
    batch = T.Compose([T.Resize((8, 8)), T.ToTensor()])(hr.Batch([b"junk", *map(encode, PICTURES[1:])]))
    mixed, _ = T.MixUp(num_classes=7)(batch, LABELS)
    result = hr.stack(mixed, device=device, on_error="zeros")
    assert [failure.index for failure in result.failures] == [0]
    assert result.numpy()[1].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.MixUp(alpha=0), "alpha is 0"),
        (lambda: T.MixUp()(FLOATS, LABELS), "num_classes set"),
        (lambda: T.MixUp(num_classes=7)(FLOATS, [1, 2]), "found no labels"),
        (lambda: T.MixUp(num_classes=7)(FLOATS, {"label": [1, 2]}), "no tensor of labels"),
        (lambda: T.MixUp(num_classes=7)(FLOATS[:3], LABELS), "one label for each"),
        (lambda: T.MixUp(num_classes=7)(FLOATS.byte(), LABELS), "float type"),
        (lambda: T.MixUp(num_classes=7)(hr.Batch(PICTURES), LABELS), "float type"),
        (lambda: T.CutMix(num_classes=7)(PICTURES[0], LABELS), "in collate_fn"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
