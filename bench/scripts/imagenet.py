"""torchvision's ImageNet recipe"""

from measuring import MEAN, STD, arguments, endless, measure
from torchvision import datasets, transforms

args = arguments(batch_size=256)
transform = transforms.Compose(
    [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD),
    ]
)
loader = endless(datasets.ImageFolder(args.root / "photos", transform), args)
measure(loader, lambda batch: [each.to(args.device, non_blocking=True) for each in batch], args)
