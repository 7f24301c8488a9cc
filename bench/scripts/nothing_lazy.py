"""A script in which nothing can stay lazy"""

from measuring import MEAN, STD, arguments, endless, measure
from PIL import Image, ImageDraw
from torchvision import datasets, transforms


def crossed_out(image: Image.Image) -> Image.Image:
    ImageDraw.Draw(image).line((0, 0, *image.size), "red", width=3)
    return image


args = arguments(batch_size=64)
transform = transforms.Compose(
    [crossed_out, transforms.RandomResizedCrop(224), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
)
loader = endless(datasets.ImageFolder(args.root / "photos", transform), args)
measure(loader, lambda batch: [each.to(args.device, non_blocking=True) for each in batch], args)
