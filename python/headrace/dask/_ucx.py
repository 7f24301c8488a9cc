"""Configures distributed-ucxx, which gives Dask the protocol `ucx`."""

import dask

from headrace import _core

from . import _extras

SWITCHES = ("enable_tcp_over_ucx", "enable_infiniband", "enable_nvlink", "enable_rdmacm")


def initialize(
    create_cuda_context: bool = True,
    enable_tcp_over_ucx: bool | None = None,
    enable_infiniband: bool | None = None,
    enable_nvlink: bool | None = None,
    enable_rdmacm: bool | None = None,
) -> None:
    """Prepares a client for a `ucx://` cluster: chooses UCX's transports, and makes the CUDA context.

    UCX chooses for itself unless one is given. If some are only turned off, the others are turned on.
    """
    transports = {"tcp": enable_tcp_over_ucx, "infiniband": enable_infiniband, "nvlink": enable_nvlink}
    if False in transports.values() and not any(transports.values()):
        transports = {name: wanted is None for name, wanted in transports.items()}
    if any(transports.values()) or enable_rdmacm:
        _extras.require("distributed_ucxx", "choosing UCX's transports")
    has_gpu = bool(_core.devices())
    chosen = transports | {
        "rdmacm": enable_rdmacm,
        "cuda-copy": (has_gpu and any(transports.values())) or None,
        "create-cuda-context": has_gpu or None,  # UCX finds CUDA's transports only if a context exists.
    }
    dask.config.set({f"distributed-ucxx.{key}": value for key, value in chosen.items() if value is not None})
    if create_cuda_context and has_gpu:
        _core.empty((1,), "uint8", _core.default_device())


def prepare(protocol: str | None, switches: dict[str, bool | None]) -> str | None:
    """Returns the protocol, which a switch that is on makes `ucx`. Workers inherit the configuration."""
    wanted = [name for name, value in switches.items() if value]
    protocol = protocol or ("ucx" if wanted else None)
    if protocol is not None and protocol.startswith("ucx"):
        _extras.require("distributed_ucxx", wanted[0] if wanted else "the protocol ucx")
        initialize(False, **switches)
    elif wanted:
        raise TypeError(f"{wanted[0]} is a setting of UCX, but the protocol is {protocol}; use ucx")
    return protocol
