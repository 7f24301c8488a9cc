"""PyTorch: a DataLoader whose images are decoded and transformed on the device that trains on them."""

from headrace.torch import _forks as _forks
from headrace.torch._collate import collate
from headrace.torch._loader import DataLoader
from headrace.torch._stack import stack
from headrace.torch._tensors import to_device
from headrace.torch._wrapping import wrap_dataset

__all__ = ["DataLoader", "collate", "stack", "to_device", "wrap_dataset"]
