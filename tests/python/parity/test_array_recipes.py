"""Datasets and collates that are written in NumPy and torch give the same batches, and stay lazy."""

import io
import random

import numpy as np
import pytest
import torch
from checks import jpeg
from parity import assert_same_batches
from PIL import Image, ImageDraw, ImageOps
from support import encode
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset, default_collate
from torchvision.transforms import functional as F

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SIZES = [(40 + 3 * number, 44 - 2 * number) for number in range(8)]
PHOTOS = [jpeg(*size, seed) for seed, size in enumerate(SIZES)]
TO_TRAINING_IDS = np.array([-1, 0, 1, 1, 2, 3, *[-100] * 250])
COLOURS = np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8)


def labels_file(size, seed):
    labels = np.random.default_rng(seed).choice(np.uint8([0, 1, 2, 3, 4, 5, 255]), size[::-1])
    image = Image.fromarray(labels)
    image.putpalette(COLOURS.tobytes())
    return encode(image, "PNG")


LABELS = [labels_file(size, seed) for seed, size in enumerate(SIZES)]


class Samples(Dataset):
    def __init__(self, get):
        self.get = get

    def __len__(self):
        return len(PHOTOS)

    def __getitem__(self, index):
        return self.get(index)


def photo(index, size=(32, 28)):
    image = Image.open(io.BytesIO(PHOTOS[index % len(PHOTOS)])).convert("RGB")
    return image.resize(size) if size else image


def labels(index, size=(32, 28)):
    image = Image.open(io.BytesIO(LABELS[index]))
    return image.resize(size, Image.NEAREST) if size else image


def normalised_in_float64(index):
    image = np.array(photo(index)) / 255.0
    if random.random() < 0.5:
        image = np.fliplr(image)
    return ((image - np.array(MEAN)) / np.array(STD)).transpose(2, 0, 1).astype(np.float32), index


def left_in_float64(index):
    return {"image": np.asarray(photo(index)) / 127.5 - 1, "id": np.zeros(3)}


def caffe_style(index):
    image = np.array(photo(index), dtype=np.float32)[:, :, ::-1]
    image -= (104.008, 116.669, 122.675)
    top, left = np.random.randint(0, 4, 2)
    return torch.from_numpy(image[top : top + 24, left : left + 24].transpose((2, 0, 1)).copy())


def channel_by_channel(index):
    image = np.array(photo(index)).astype(np.float32)
    for channel in range(3):
        image[..., channel] = (image[..., channel] / 255 - MEAN[channel]) / STD[channel]
    return np.ascontiguousarray(np.moveaxis(image, -1, 0))


def jittered_and_back_to_pillow(index):
    image = np.array(photo(index, None))
    gamma = (np.arange(256) / 255) ** random.uniform(0.5, 2) * 255
    image = gamma.astype(np.uint8)[image]
    image = np.clip(image * random.uniform(0.7, 1.3) + 9, 0, 255).astype(np.uint8)
    image[5:12, 7:20] = (10, 20, 30)
    image = np.pad(np.rot90(image, index), ((2, 2), (3, 1), (0, 0)), mode="reflect")
    return F.to_tensor(Image.fromarray(image).resize((20, 20)))


def segmentation(index):
    image, mask = F.pil_to_tensor(photo(index)), torch.as_tensor(np.array(labels(index)), dtype=torch.int64)
    mask[mask == 255] = -1
    return image.float().div_(255), functional.pad(mask, (0, 2, 0, 1), value=255)


def remapped_labels(index):
    mask = np.array(labels(index))
    return np.array(photo(index)), TO_TRAINING_IDS[mask], COLOURS[mask], (mask > 0).astype(np.float32)[None]


def labels_through_floats(index):
    mask, kept = np.array(labels(index)), 255 * np.ones((28, 32), np.float32)
    for old, new in (1, 0), (4, 7):
        kept[mask == old] = new
    levels, colours = F.to_tensor(labels(index)), np.array(labels(index).convert("RGB"))
    return kept, (levels * 255).long().squeeze_(), (levels > 0.01).float(), np.all(colours == COLOURS[2], -1)


def cut_out_in_pillow(index):
    image = Image.merge("RGB", photo(index, None).split()[::-1])
    image.thumbnail((20, 20))
    ImageDraw.Draw(image).rectangle((3, index, 9.5, 30), (125, 123, 114))
    tensor = F.to_tensor(ImageOps.pad(image, (20, 20)))
    return torch.stack([tensor.rot90(turns, (1, 2)) + torch.ones(1).type_as(tensor) for turns in range(4)])


def masked_photo(index):
    image, mask = np.array(photo(index)), np.array(labels(index))
    image[mask == 0] = 0
    return torch.tensor(np.dstack([image, mask])).permute(2, 0, 1)


def mosaic(index):
    canvas = np.full((64, 64, 3), 114, dtype=np.uint8)
    x, y = random.randint(20, 44), random.randint(20, 44)
    for place in range(4):
        tile = np.asarray(photo(index + place, None))
        width, height = (
            min(tile.shape[1], 64 - x if place % 2 else x),
            min(len(tile), 64 - y if place > 1 else y),
        )
        left, top = x if place % 2 else x - width, y if place > 1 else y - height
        canvas[top : top + height, left : left + width] = tile[-height:, -width:]
    return canvas


def mixed_mosaics(index):
    share = np.random.beta(32, 32)
    image = (mosaic(index) * share + mosaic(index + 3) * (1 - share)).astype(np.uint8)
    return torch.from_numpy(np.ascontiguousarray(image.transpose((2, 0, 1))[::-1]))


def letterbox(index):
    canvas, image = np.ones((48, 64, 3), dtype=np.uint8) * 114, np.array(photo(index, None))
    canvas[: image.shape[0], : image.shape[1]] = image
    return np.ascontiguousarray(canvas.transpose(2, 0, 1), dtype=np.float32)


def clip_in_a_buffer(index):
    frames = np.empty((4, 28, 32, 3), np.float32)
    for place in range(4):
        frames[place] = np.array(photo(index + place))
    return torch.from_numpy(frames[::-1] / 255).permute(3, 0, 1, 2)


def clip_along_channels(index):
    frames = np.concatenate([photo(index + place) for place in range(4)], axis=2)
    clip = torch.from_numpy(frames).permute(2, 0, 1).contiguous().float().div(255.0)
    for plane, mean, deviation in zip(clip, MEAN * 4, STD * 4, strict=True):
        plane.sub_(mean).div_(deviation)
    return clip.view(4, 3, 28, 32).transpose(0, 1)


def cameras(index):
    views = [
        torch.from_numpy(np.array(photo(index + place)) - np.float32(MEAN)).permute(2, 0, 1)
        for place in range(3)
    ]
    sweeps = torch.stack([torch.stack([view, view.flip(-1)]) for view in views])
    return sweeps.permute(1, 0, 2, 3, 4), sweeps.new_zeros(4, 4)


def cast_by_class(index):
    image = Image.fromarray(np.uint8(np.float32(photo(index)) * 0.5))
    return torch.FloatTensor(np.array(image)), torch.LongTensor(np.array(labels(index)))


def noisy(index):
    image = F.to_tensor(photo(index))
    return (image + 0.1 * torch.randn_like(image)).clamp(0, 1).mul(255).round().byte()


def patches(index):
    image = F.normalize(F.to_tensor(photo(index, (8 * (2 + index % 3), 16))), MEAN, STD)
    frames = image[None].repeat(2, 1, 1, 1).view(2, 3, 2, 2, 4, -1, 2, 4)
    return frames.permute(2, 5, 3, 6, 1, 0, 4, 7).reshape(-1, 3 * 2 * 4 * 4)


def whole(index):
    return F.to_tensor(photo(index, None)), torch.as_tensor(np.array(labels(index, None)), dtype=torch.int64)


def pad_as_detr(samples):
    images = [image for image, _ in samples]
    shape = [len(images), *map(max, zip(*(image.shape for image in images), strict=True))]
    batch = torch.zeros(shape, dtype=images[0].dtype, device=images[0].device)
    mask = torch.ones((shape[0], *shape[2:]), dtype=torch.bool)
    for image, padded, own in zip(images, batch, mask, strict=True):
        padded[: image.shape[0], : image.shape[1], : image.shape[2]].copy_(image)
        own[: image.shape[1], : image.shape[2]] = False
    return batch, mask


def pad_as_torchvision(samples):
    def padded(tensors, fill):
        shape = (len(tensors), *map(max, zip(*(tensor.shape for tensor in tensors), strict=True)))
        batch = tensors[0].new(*shape).fill_(fill)
        for tensor, row in zip(tensors, batch, strict=True):
            row[..., : tensor.shape[-2], : tensor.shape[-1]].copy_(tensor)
        return batch

    images, masks = zip(*samples, strict=True)
    return padded(images, 0), padded(masks, 255)


def pad_each(samples):
    def padded(tensor, fill):
        return functional.pad(tensor, (0, 64 - tensor.shape[-1], 0, 48 - tensor.shape[-2]), value=fill)

    return default_collate([(padded(image, 0.5), padded(mask, -100)) for image, mask in samples])


def mix_the_batch(samples):
    images, share = torch.stack(samples).float(), random.random()
    return images.mul(share).add_(images.flip(0) * (1 - share)).to(memory_format=torch.channels_last) / 255


SINGLE = [
    normalised_in_float64,
    left_in_float64,
    caffe_style,
    channel_by_channel,
    jittered_and_back_to_pillow,
]
SINGLE += [segmentation, remapped_labels, masked_photo, cast_by_class, noisy]
SINGLE += [labels_through_floats, cut_out_in_pillow]
SEVERAL = [mosaic, mixed_mosaics, letterbox, clip_in_a_buffer, clip_along_channels, cameras]


@pytest.mark.parametrize("get", SINGLE + SEVERAL)
def test_datasets(get, device):
    assert_same_batches(lambda: Samples(get), device, workers=(0, 1))


@pytest.mark.parametrize(
    ("get", "collate"),
    [
        (whole, pad_as_detr),
        (whole, pad_as_torchvision),
        (whole, pad_each),
        (whole, list),
        (patches, torch.cat),
        (patches, lambda rows: pad_sequence([row[place:] for place, row in enumerate(rows)], True, -1)),
        (caffe_style, mix_the_batch),
        (mosaic, lambda arrays: torch.as_tensor(np.array(arrays))),
    ],
)
def test_collates(get, collate, device):
    assert_same_batches(lambda: Samples(get), device, workers=(0, 1), collate_fn=collate)
