"""Sends GPU arrays to a worker on the same machine without the host's memory.

Each worker listens on a local socket that is named after its address. When a neighbour asks for values, the
sender passes it each array as the file descriptor of a copy on the GPU. The neighbour copies that to its own
GPU, and confirms. Dask's message then holds only a ticket for the array. Since the ticket is issued last,
whatever fails before leaves the array in the message, and it travels through the host.
"""

import asyncio
import contextlib
import hashlib
import logging
import os
import pickle
import socket
import socketserver
import struct
import threading
import uuid
from dataclasses import dataclass
from typing import Any

from distributed import Worker, WorkerPlugin
from distributed.protocol.serialize import to_serialize
from distributed.sizeof import safe_sizeof

from headrace import _core
from headrace._processes import gpus
from headrace._runtime import _tensor_transfer

from . import _arrays, _spilling

# Smaller arrays arrive sooner through the host than the driver maps memory.
_LEAST_BYTES = 1 << 16
_PATIENCE_SECONDS = 60
_TAKEN = b"y"

_logger = logging.getLogger(__name__)
_arrived: dict[str, object] = {}


class Transfers(WorkerPlugin):
    name = "headrace-transfers"

    def __init__(self, own_gpu: str) -> None:
        self.own_gpu = own_gpu
        self.sent = 0
        """How many arrays neighbours have taken."""
        self._server: _Server | None = None

    def setup(self, worker: Worker) -> None:
        stock = worker.handlers["get_data"]

        async def get_data(comm: Any, who: str | None = None, **request: Any) -> Any:
            is_other = who is not None and who != worker.address
            token = _spilling.sending.set(not request.get("serializers"))
            try:
                with contextlib.closing(_Offering(comm, who if is_other else None, self)) as offering:
                    return await stock(offering, who=who, **request)
            finally:
                _spilling.sending.reset(token)

        worker.handlers["get_data"] = get_data
        try:
            self._server = _Server(_socket_of(worker.address), _Receiver)
        except OSError as error:
            _logger.warning("GPU arrays will arrive through the host: %s", error)
            return
        self._server.own_gpu = self.own_gpu
        threading.Thread(target=self._server.serve, name=self.name, daemon=True).start()

    def teardown(self, worker: Worker) -> None:
        if self._server is not None:
            self._server.socket.shutdown(socket.SHUT_RDWR)


def _socket_of(address: str) -> str:
    """An abstract name, which only this machine can reach, and which leaves no file behind."""
    return f"\0headrace-dask-{hashlib.sha256(address.encode()).hexdigest()}"


def _is_same_user(peer: socket.socket) -> bool:
    credentials = struct.Struct("iII")
    _, user, _ = credentials.unpack(peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size))
    return bool(user == os.geteuid())


@dataclass(frozen=True)
class _Ticket:
    number: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _claim, (self.number,)


def _claim(number: str) -> object:
    return _arrived.pop(number)


class _Offering:
    """Stands in for the connection on which Dask answers a request for values."""

    def __init__(self, comm: Any, who: str | None, plugin: Transfers) -> None:
        self._comm, self._who, self._plugin = comm, who, plugin
        self._peer: socket.socket | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._comm, name)

    def close(self) -> None:
        """The neighbour now drops what it has not claimed."""
        if self._peer is not None:
            self._peer.close()

    async def write(self, message: dict[str, Any], **options: Any) -> Any:
        if self._who is not None:
            values = {key: wrapped.data for key, wrapped in message["data"].items()}
            if large := {id(one) for one in _arrays.on_gpu(values) if safe_sizeof(one) >= _LEAST_BYTES}:
                values = await asyncio.to_thread(self._offer_all, self._who, values, large)
                message = message | {"data": {key: to_serialize(value) for key, value in values.items()}}
        return await self._comm.write(message, **options)

    def _offer_all(self, who: str, values: dict[Any, Any], large: set[int]) -> dict[Any, Any]:
        def offered(value: Any) -> Any:
            if type(value) is dict:
                return {key: offered(member) for key, member in value.items()}
            if type(value) in (list, tuple):
                return type(value)(map(offered, value))
            return self._offer(peer, value) if id(value) in large else value

        try:
            self._peer = peer = socket.socket(socket.AF_UNIX)
            peer.settimeout(_PATIENCE_SECONDS)
            peer.connect(_socket_of(who))
            return dict(offered(values)) if _is_same_user(peer) else values
        except Exception:
            _logger.debug("Sending to %s through the host", who, exc_info=True)
            return values

    def _offer(self, peer: socket.socket, array: Any) -> Any:
        parts = _arrays.take_apart(array)
        if parts is None or (shared := _core.share_tensor(parts[0])) is None:
            return array
        (tensor, rebuild), (file, *place), number = parts, shared, uuid.uuid4().hex
        try:
            socket.send_fds(peer, [b"\0"], [file])
        finally:
            os.close(file)
        peer.sendall(pickle.dumps((number, rebuild, *place, *_tensor_transfer._describe(tensor))))
        if peer.recv(1) != _TAKEN:
            raise ConnectionError("the worker cannot read this GPU's memory")
        self._plugin.sent += 1
        return _Ticket(number)


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN
    own_gpu: str

    def serve(self) -> None:
        """Until the socket is shut down. Unlike `serve_forever`, it does not poll."""
        with self, contextlib.suppress(OSError):
            while True:
                peer, address = self.get_request()
                if _is_same_user(peer):
                    self.process_request(peer, address)
                else:
                    peer.close()


class _Receiver(socketserver.StreamRequestHandler):
    server: _Server

    def handle(self) -> None:
        numbers = []
        try:
            while files := socket.recv_fds(self.request, 1, 1, socket.MSG_CMSG_CLOEXEC)[1]:
                try:
                    number, rebuild, size, source, *description = pickle.load(self.rfile)
                    if source not in gpus.visible():
                        return
                    # Opened for this worker's own GPU, so that no context is made on the sender's.
                    opened: list[Any] = [files[0], size, self.server.own_gpu, *description]
                    _arrived[number] = rebuild(_core.receive_tensor(*opened))
                finally:
                    os.close(files[0])
                numbers.append(number)
                self.request.sendall(_TAKEN)
        except Exception:
            _logger.debug("Receiving through the host", exc_info=True)
        finally:
            for number in numbers:
                _arrived.pop(number, None)
