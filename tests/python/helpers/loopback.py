"""Programs that listen, kept on this machine's loopback interface."""

import socket


def unused_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return str(listener.getsockname()[1])


def torchrun(ranks):
    """The arguments that make Python torchrun. With --standalone, ranks would meet at the host's name."""
    address = ["--master-addr", "127.0.0.1", "--master-port", unused_port()]
    return ["-m", "torch.distributed.run", "--nproc-per-node", str(ranks), *address]
