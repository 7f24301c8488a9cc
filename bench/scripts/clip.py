"""CLIP's processor"""

from measuring import arguments, endless, measure
from torchvision import datasets
from transformers import CLIPImageProcessor

args = arguments(batch_size=128)
processor = CLIPImageProcessor()
dataset = datasets.ImageFolder(
    args.root / "photos", lambda image: processor(images=image, return_tensors="pt")["pixel_values"][0]
)
measure(
    endless(dataset, args), lambda batch: [each.to(args.device, non_blocking=True) for each in batch], args
)
