"""Teaches Dask the sizes of GPU arrays, and to move torch's and CuPy's between GPUs.

Dask calls `register` through its `dask.sizeof` entry point while it is being imported, in programs that know
nothing of Headrace too. So this package stands apart, where a Headrace that cannot be imported does not harm
them, and everything here waits for the first value of its kind. A worker measures each value before it sends
or spills it, which is when the serialisers are put in place.
"""

import contextlib
import importlib
import sys
from typing import Any


def register(sizeof: Any) -> None:
    def ours() -> None:
        importlib.import_module("headrace._lazy._sizes").register(sizeof)
        register_serialisers()

    def torch() -> None:
        sizeof.register(sys.modules["torch"].Tensor, _torch_bytes)
        register_serialisers()

    def cupy() -> None:
        sizeof.register(sys.modules["cupy"].ndarray, lambda array: int(array.nbytes))
        register_serialisers()

    for package, hook in ("headrace", ours), ("torch", torch), ("cupy", cupy):
        sizeof.register_lazy(package, hook)


def _torch_bytes(tensor: Any) -> int:
    dense = tensor.layout == sys.modules["torch"].strided
    return int(tensor.numel() * tensor.element_size()) if dense else sys.getsizeof(tensor)


def _is_lazy(tensor: Any) -> bool:
    return isinstance(tensor, getattr(sys.modules.get("headrace._lazy._tensor"), "Lazy", ()))


def register_serialisers() -> None:
    if "distributed" not in sys.modules:
        return
    from distributed.protocol.serialize import dask_deserialize, dask_serialize

    for family in dask_serialize, dask_deserialize:
        family.register_lazy("torch", _register_torch)
        family.register_lazy("torchvision", _register_torch)
        family.register_lazy("cupy", _register_cupy)
    if "distributed.protocol.torch" in sys.modules:
        _register_torch()


def _register_cupy() -> None:
    """Dask's serialiser needs RMM or Numba. Without it CuPy's pickle is used, which names no GPU."""
    with contextlib.suppress(ImportError):
        importlib.import_module("distributed.protocol.cupy")


def _register_torch() -> None:
    """Dask's serialiser fails on a GPU's tensor, and torch's pickle would name the sender's ordinal.

    The message keeps Dask's format, so a receiver without this module can read it.
    """
    import torch

    protocol: Any = importlib.import_module("distributed.protocol")
    stock: Any = importlib.import_module("distributed.protocol.torch")

    def dumps(tensor: torch.Tensor) -> Any:
        if _is_lazy(tensor):  # This makes Dask use pickle, which leaves it uncomputed.
            raise NotImplementedError
        if not tensor.is_cuda:
            try:
                return stock.serialize_torch_Tensor(tensor)
            except TypeError:  # NumPy has no bfloat16.
                raise NotImplementedError from None
        host = tensor.detach().cpu()
        try:
            header, frames = protocol.serialize(host.numpy(force=True), on_error="raise")
        except TypeError:
            header, frames = protocol.serialize(host, serializers=["pickle"], on_error="raise")
        return {"sub-header": header, "requires_grad": tensor.requires_grad, "device": "cuda"}, frames

    def loads(header: dict[str, Any], frames: list[Any]) -> Any:
        if header["device"] != "cuda":
            return stock.deserialize_torch_Tensor(header, frames)
        host = protocol.deserialize(header["sub-header"], frames)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        tensor = host.to(device) if isinstance(host, torch.Tensor) else torch.tensor(host, device=device)
        return tensor.requires_grad_(header["requires_grad"])

    protocol.dask_serialize.register(torch.Tensor, dumps)
    protocol.dask_deserialize.register(torch.Tensor, loads)
