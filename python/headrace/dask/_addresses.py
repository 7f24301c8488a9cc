"""Where a cluster's servers listen."""

from typing import Any

from distributed.comm.addressing import parse_host_port, unparse_host_port
from distributed.utils import get_ip_interface


def host_of(options: dict[str, Any]) -> str:
    """The host that the options `interface` or `host` name, else loopback."""
    if options.get("interface"):
        return str(get_ip_interface(options["interface"]))
    return parse_host_port((options.get("host") or "127.0.0.1").rpartition("://")[2], 0)[0]


def port_on(host: str, address: str | int | None) -> str | None:
    """Dask takes a bare port to mean every interface."""
    if address is None:
        return None
    port = str(address).removeprefix(":")
    return unparse_host_port(host, int(port)) if port.isdecimal() else str(address)
