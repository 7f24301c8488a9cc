"""Dask's TLS options, for the commands that connect to a scheduler."""

import argparse
import os
from typing import Any, Literal

from headrace._cli.errors import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tls-ca-file", metavar="FILE", help="the certificate authority, in PEM format")
    add("--tls-cert", metavar="FILE", help="the certificate to show")
    add("--tls-key", metavar="FILE", help="its private key, unless the certificate's file holds it")


def resolve(args: argparse.Namespace, given: str, role: Literal["client", "worker"]) -> tuple[str, Any]:
    """The scheduler's full address and a `Security`. Dask's configuration fills in for missing options."""
    from distributed import Security

    named = {
        "tls_ca_file": args.tls_ca_file,
        f"tls_{role}_cert": args.tls_cert,
        f"tls_{role}_key": args.tls_key,
    }
    files = {name: path for name, path in named.items() if path is not None}
    for path in files.values():
        os.stat(path)  # The error from `ssl` would not name the file.
    security: Any = Security(require_encryption=True, **files) if files else Security()
    address = given if "://" in given else f"{'tls' if security.require_encryption else 'tcp'}://{given}"
    if not address.rpartition(":")[2].isdecimal():
        raise CommandError(f"the address {given} has no port; write it as tcp://HOST:8786")
    if security.require_encryption and address.startswith("tcp://"):
        raise CommandError(f"{address} is not encrypted, but TLS was asked for; write it with tls://")
    if address.startswith("tls://") and not (security.tls_ca_file and getattr(security, f"tls_{role}_cert")):
        raise CommandError(f"{address} needs certificates; pass --tls-ca-file, --tls-cert and --tls-key")
    return address, security
