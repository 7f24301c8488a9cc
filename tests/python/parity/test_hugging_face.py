"""Hugging Face's image processors and datasets, and WebDataset, unedited, with and without Headrace."""

import io
import tarfile

import pytest
import torch
from loader_support import FILES
from parity import assert_same_batches
from PIL import Image
from support import encode, noise_photo
from torchvision.transforms import v2

TURNED = Image.Exif()
TURNED[0x0112] = 6
MIXED = [
    *FILES[:3],
    FILES[0],
    encode(noise_photo(50, 41, mode="L")),
    encode(noise_photo(50, 41, mode="RGBA"), "PNG"),
    encode(noise_photo(33, 61).quantize(9), "PNG"),
    encode(noise_photo(70, 30), exif=TURNED),
]
SQUARE = {"height": 32, "width": 32}
PROCESSORS = {
    "CLIP": {"size": {"shortest_edge": 32}, "crop_size": SQUARE},
    "Siglip": {"size": SQUARE, "do_convert_rgb": True},
    "ViT": {"size": SQUARE, "do_convert_rgb": True},
    "Qwen2VL": {"size": {"shortest_edge": 28 * 28, "longest_edge": 84 * 84}},
}


class Files(torch.utils.data.Dataset):
    def __init__(self, transform):
        self.transform = transform

    def __len__(self):
        return len(MIXED)

    def __getitem__(self, index):
        return self.transform(Image.open(io.BytesIO(MIXED[index])))


@pytest.mark.parametrize("backend", ["", "Pil"], ids=["torchvision", "pillow"])
@pytest.mark.parametrize("model", PROCESSORS)
def test_processors(model, backend, device):
    kind = getattr(pytest.importorskip("transformers"), f"{model}ImageProcessor{backend}", None)
    if kind is None:
        pytest.skip("this release of transformers names its processors otherwise")
    processor = kind(**PROCESSORS[model])

    def process(images):
        return processor(images, return_tensors="pt")

    def join(samples):
        return {key: torch.cat([sample[key] for sample in samples]) for key in samples[0]}

    assert_same_batches(lambda: Files(lambda image: image), device, collate_fn=process)
    assert_same_batches(lambda: Files(process), device, workers=(0,), collate_fn=join)


def test_a_processors_own_steps_and_transparent_colours_count(device):
    transformers = pytest.importorskip("transformers")

    class Halving(transformers.CLIPImageProcessor):
        def normalize(self, image, *args, **kwargs):
            return super().normalize(image, *args, **kwargs) / 2

    processor = Halving(**PROCESSORS["CLIP"])
    keyed = encode(Image.new("RGB", (40, 36), (1, 2, 3)), "PNG", transparency=(1, 2, 3))

    def process(image):
        return processor([image, Image.open(io.BytesIO(keyed))], return_tensors="pt")["pixel_values"]

    assert_same_batches(lambda: Files(process), device, workers=(0,), strict=False)


def augment():
    return v2.Compose([v2.RandomResizedCrop(24), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])


@pytest.mark.parametrize("streams", [False, True])
def test_datasets(streams, device):
    datasets = pytest.importorskip("datasets")
    rows = {"image": [{"bytes": file, "path": None} for file in MIXED], "label": list(range(len(MIXED)))}
    table = datasets.Dataset.from_dict(rows).cast_column("image", datasets.Image())
    transform = augment()

    def prepare(batch):
        return {
            "image": [transform(image.convert("RGB")) for image in batch["image"]],
            "label": batch["label"],
        }

    if streams:
        assert_same_batches(
            lambda: table.to_iterable_dataset(2).map(prepare, batched=True, batch_size=2), device
        )
    else:
        assert_same_batches(lambda: table.with_transform(prepare), device)


@pytest.mark.parametrize("decoder", ["pil", "rgb8", "torchrgb"])
def test_webdataset(decoder, tmp_path, device):
    webdataset = pytest.importorskip("webdataset")
    shards = [str(tmp_path / f"{number}.tar") for number in range(2)]
    for number, shard in enumerate(shards):
        with tarfile.open(shard, "w") as archive:
            for index in range(number, len(MIXED), 2):
                entry = tarfile.TarInfo(f"{index}.jpg")
                entry.size = len(MIXED[index])
                archive.addfile(entry, io.BytesIO(MIXED[index]))
    transform = v2.Compose([v2.ToImage(), augment()]) if decoder == "rgb8" else augment()

    def samples():
        return (
            webdataset.WebDataset(shards, shardshuffle=False)
            .decode(decoder)
            .to_tuple("jpg")
            .map_tuple(transform)
        )

    assert_same_batches(samples, device)
