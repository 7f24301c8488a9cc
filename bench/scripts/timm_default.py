"""timm's default, with RandAugment"""

from typing import Any

import timm.data
from measuring import arguments, measure

args = arguments(batch_size=128)
data: Any = timm.data
dataset = data.create_dataset("", str(args.root / "photos"), is_training=True)
dataset.reader.samples *= 1 + 10**6 // len(dataset)
loader = data.create_loader(
    dataset,
    input_size=(3, 224, 224),
    batch_size=args.batch_size,
    is_training=True,
    auto_augment="rand-m9-mstd0.5-inc1",
    interpolation="random",
    num_workers=args.workers,
    persistent_workers=args.workers > 0,
    device=args.device,
)
measure(loader, lambda batch: None, args)  # Its prefetcher has moved and normalised the batch.
