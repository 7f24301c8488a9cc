"""A deterministic training script that knows nothing of Headrace. It prints each step's loss, exactly.

Its arguments are a folder of classes, the device, and how many MiB of that device each step leaves free.
"""

import os
import sys

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch
from torch import nn
from torchvision import datasets, transforms

root, device, spare_mib = sys.argv[1], torch.device(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else None
torch.use_deterministic_algorithms(True)
torch.manual_seed(0)
transform = transforms.Compose(
    [
        transforms.RandomResizedCrop(64),
        transforms.RandomHorizontalFlip(),
        transforms.ColorJitter(0.4, 0.4, 0.4, 0.1),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        transforms.RandomErasing(),
    ]
)
dataset = datasets.ImageFolder(root, transform)
loader = torch.utils.data.DataLoader(
    dataset, 8, shuffle=True, num_workers=2, pin_memory=device.type == "cuda", multiprocessing_context="fork"
)
layers = nn.Conv2d(3, 8, 4, 4), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Dropout(), nn.Linear(2048, 2)
model = nn.Sequential(*layers).to(device)
optimizer = torch.optim.AdamW(model.parameters())
activations = 0
for _ in range(3):
    for images, labels in loader:
        images, labels = images.to(device, non_blocking=True), labels.to(device, non_blocking=True)
        held = torch.empty(activations, dtype=torch.uint8, device=device)
        loss = (model(images) - nn.functional.one_hot(labels, 2)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        del held
        print(loss.item().hex())
        if spare_mib is not None and not activations:
            # From the second step on, as with an optimiser's state, nearly all of the GPU is needed.
            activations = torch.cuda.mem_get_info(device)[0] - (spare_mib << 20)
if device.type == "cuda" and "headrace" in sys.modules:
    print("peak", sys.modules["headrace"].memory_info(device.index).peak, file=sys.stderr)
