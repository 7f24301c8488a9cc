"""Questions that the simulated driver must answer as a real one does. Run it to list the wrong answers.

Each group runs in its own process and yields (question, answer, expected answer). No probe does anything
that a real driver leaves undefined, such as using a destroyed handle.
"""

import ctypes as c
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from raw_driver import CAPTURE_MODES, FILE_DESCRIPTOR, GRANULE, PTX, Context, Driver, in_fork, size

OK = "SUCCESS"
POINTER_CONTEXT, POINTER_MEMORY_TYPE, POINTER_ORDINAL = 1, 2, 9
MAX_DYNAMIC_SHARED = 8


def unused():
    return c.byref(c.c_void_p())


def before_init(d):
    yield "version", d.code("cuDriverGetVersion", unused()), OK
    yield "count", d.code("cuDeviceGetCount", unused()), "NOT_INITIALIZED"
    yield "current context", d.code("cuCtxGetCurrent", unused()), "NOT_INITIALIZED"
    yield "cuInit with flags", d.code("cuInit", 1), "INVALID_VALUE"


def without_context(d):
    d.call("cuInit", 0)
    yield "current context", d.get("cuCtxGetCurrent").value, None
    yield "device past the last", d.code("cuDeviceGet", unused(), d.count()), "INVALID_DEVICE"
    yield "own peer", d.get("cuDeviceCanAccessPeer", 0, 0, kind=c.c_int).value, 0
    for function, *args in [
        ("cuCtxGetDevice", unused()),
        ("cuCtxPopCurrent_v2", unused()),
        ("cuCtxSynchronize",),
        ("cuMemAlloc_v2", unused(), size(16)),
        ("cuMemHostAlloc", unused(), size(16), 0),
        ("cuMemGetInfo_v2", unused(), unused()),
        ("cuStreamCreate", unused(), 0),
        ("cuStreamSynchronize", None),
        ("cuStreamGetCtx", None, unused()),
        ("cuEventCreate", unused(), 0),
        ("cuModuleLoadData", unused(), PTX),
    ]:
        yield function, d.code(function, *args), "INVALID_CONTEXT"
    a = Context(d)
    d.call("cuCtxSetCurrent", None)
    yield "wait for a real stream", d.code("cuStreamSynchronize", a.stream), OK
    yield "wait for an event", d.code("cuEventSynchronize", a.event), OK


def context_stack(d):
    def current():
        return d.get("cuCtxGetCurrent").value

    def primary_is_active():
        active = c.c_int()
        d.call("cuDevicePrimaryCtxGetState", 0, unused(), c.byref(active))
        return active.value

    d.call("cuInit", 0)
    yield "primary at first", primary_is_active(), 0
    primary = d.get("cuDevicePrimaryCtxRetain", 0)
    yield "primary when retained", primary_is_active(), 1
    yield "retaining makes it current", current() is not None, False
    d.call("cuCtxPushCurrent_v2", primary)
    made = d.get("cuCtxCreate_v2", 0, 0)
    yield "creating makes it current", current() == made.value, True
    d.call("cuCtxDestroy_v2", made)
    yield "destroying pops", current() == primary.value, True
    d.call("cuCtxPushCurrent_v2", primary)
    d.call("cuCtxSetCurrent", None)
    yield "setting null pops one", current() == primary.value, True
    yield "popping gives it back", d.get("cuCtxPopCurrent_v2").value == primary.value, True
    d.call("cuDevicePrimaryCtxRelease_v2", 0)
    yield "primary when released", primary_is_active(), 0


def two_contexts(d):
    def context_of(stream):
        context = c.c_void_p()
        d.call("cuStreamGetCtx", stream, c.byref(context))
        return {a.handle.value: "a", b.handle.value: "b"}[context.value]

    a, b = Context(d, primary=True), Context(d)
    yield "own event", d.code("cuEventRecord", b.event, b.stream), OK
    yield "own function", d.launch(b.function, b.stream), OK
    for name, stream in [("a stream", b.stream), *((f"stream {n}", c.c_void_p(n)) for n in range(3))]:
        yield f"context of {name}", context_of(stream), "b"
        yield f"other's event on {name}", d.code("cuEventRecord", a.event, stream), "INVALID_HANDLE"
        yield f"other's function on {name}", d.launch(a.function, stream), "INVALID_HANDLE"
    yield "context of other's stream", context_of(a.stream), "a"
    yield "own event on other's stream", d.code("cuEventRecord", b.event, a.stream), "INVALID_HANDLE"
    yield "own function on other's stream", d.launch(b.function, a.stream), "INVALID_HANDLE"
    yield "other's event on its stream", d.code("cuEventRecord", a.event, a.stream), OK
    yield "wait for other's event", d.code("cuStreamWaitEvent", b.stream, a.event, 0), OK
    yield "wait for other's stream", d.code("cuStreamSynchronize", a.stream), OK
    if d.has("cuCtxRecordEvent"):
        yield "context into own event", d.code("cuCtxRecordEvent", b.handle, b.event), OK
        yield "context into other's event", d.code("cuCtxRecordEvent", b.handle, a.event), "INVALID_HANDLE"
    yield "upload to other's memory", d.code("cuMemcpyHtoD_v2", a.memory, b"abcd", size(4)), OK
    yield (
        "copy from other's memory",
        d.code("cuMemcpyDtoDAsync_v2", b.memory, a.memory, size(4), b.stream),
        OK,
    )
    peer_copy = d.code("cuMemcpyPeerAsync", b.memory, b.handle, a.memory, a.handle, size(4), b.stream)
    yield "peer copy", peer_copy, OK
    d.call("cuStreamSynchronize", b.stream)
    owner = d.get("cuPointerGetAttribute", POINTER_CONTEXT, a.memory)
    yield "owner of other's memory", owner.value == a.handle.value, True
    yield "free other's memory", d.code("cuMemFree_v2", a.memory), OK


def captures(d):
    a = Context(d, primary=True)
    blocking, idle = d.get("cuStreamCreate", 0), d.get("cuStreamCreate", 1)

    def beside(stream, mode, call, relaxed=False):
        """The results of a call on another thread, and of the capture that it met."""

        def other():
            a.enter()
            d.call("cuThreadExchangeStreamCaptureMode", c.byref(c.c_int(2 if relaxed else 0)))
            return call()

        d.call("cuStreamBeginCapture_v2", stream, CAPTURE_MODES.index(mode))
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(other).result()
        return result, d.code("cuStreamEndCapture", stream, unused())

    def allocate_and_free():
        memory = c.c_void_p()
        result = d.code("cuMemAlloc_v2", c.byref(memory), size(GRANULE))
        return d.code("cuMemFree_v2", memory) if result == OK else result

    broken = "STREAM_CAPTURE_UNSUPPORTED", "STREAM_CAPTURE_INVALIDATED"
    yield "allocating beside a global capture", beside(a.stream, "global", allocate_and_free), broken
    yield "allocating beside a local capture", beside(a.stream, "thread_local", allocate_and_free), (OK, OK)
    for name, call in {
        "allocating and freeing": allocate_and_free,
        "page-locking": lambda: d.code("cuMemHostAlloc", unused(), size(4096), 0),
        "recording on the legacy stream": lambda: d.code("cuEventRecord", a.event, None),
        "asking about an event": lambda: d.code("cuEventSynchronize", a.event),
        "waiting for a stream": lambda: d.code("cuStreamSynchronize", idle),
    }.items():
        yield f"{name} in relaxed mode", beside(a.stream, "global", call, True), (OK, OK)
    if d.has("cuCtxRecordEvent"):
        whole = partial(d.code, "cuCtxRecordEvent", a.handle, a.event)
        yield "recording the context", beside(a.stream, "relaxed", whole, True), broken
    ask, use = (
        partial(d.code, "cuStreamIsCapturing", None, unused()),
        partial(d.code, "cuEventRecord", a.event, None),
    )
    implicit = "STREAM_CAPTURE_IMPLICIT"
    yield "asking about the legacy stream", beside(blocking, "relaxed", ask, True), (implicit, OK)
    yield "using the legacy stream", beside(blocking, "relaxed", use, True), (implicit, broken[1])


def launches(d):
    a = Context(d)
    yield "missing kernel", d.code("cuModuleGetFunction", unused(), a.module, b"missing"), "NOT_FOUND"
    for shape in [{"block": 1024}, {"grid": 70000}, {"shared": 48 << 10}]:
        yield str(shape), d.launch(a.function, a.stream, **shape), OK
    for shape in [{"block": 0}, {"block": 1025}, {"grid": 0}, {"shared": (48 << 10) + 1}]:
        yield str(shape), d.launch(a.function, a.stream, **shape), "INVALID_VALUE"
    yield (
        "allow 1 MiB",
        d.code("cuFuncSetAttribute", a.function, MAX_DYNAMIC_SHARED, 1 << 20),
        "INVALID_VALUE",
    )
    yield "allow 64 KiB", d.code("cuFuncSetAttribute", a.function, MAX_DYNAMIC_SHARED, 64 << 10), OK
    yield "use 64 KiB", d.launch(a.function, a.stream, shared=64 << 10), OK
    yield "wait afterwards", d.code("cuCtxSynchronize"), OK


def memory(d):
    def attribute(which, pointer):
        return d.get("cuPointerGetAttribute", which, pointer, kind=c.c_int).value

    a = Context(d)
    host = c.create_string_buffer(4 * GRANULE)
    pinned = d.get("cuMemHostAlloc", size(64), 0)
    yield "allocate nothing", d.code("cuMemAlloc_v2", unused(), size(0)), "INVALID_VALUE"
    yield "allocate 1 TiB", d.code("cuMemAlloc_v2", unused(), size(1 << 40)), "OUT_OF_MEMORY"
    yield "alignment", a.memory.value % 256, 0
    yield "free null", d.code("cuMemFree_v2", None), OK
    yield "copy nothing", d.code("cuMemcpyHtoD_v2", a.memory, host, size(0)), OK
    yield "upload too much", d.code("cuMemcpyHtoD_v2", a.memory, host, size(len(host))), "INVALID_VALUE"
    yield "download too much", d.code("cuMemcpyDtoH_v2", host, a.memory, size(len(host))), "INVALID_VALUE"
    yield "type of device memory", attribute(POINTER_MEMORY_TYPE, a.memory), 2
    yield "type of pinned memory", attribute(POINTER_MEMORY_TYPE, pinned), 1
    yield "ordinal inside an allocation", attribute(POINTER_ORDINAL, c.c_void_p(a.memory.value + 100)), 0
    yield "ordinary memory", d.code("cuPointerGetAttribute", unused(), POINTER_CONTEXT, host), "INVALID_VALUE"
    kind = c.c_int(-1)
    d.call("cuPointerGetAttributes", 1, c.byref(c.c_int(POINTER_MEMORY_TYPE)), c.byref(c.pointer(kind)), host)
    yield "type of ordinary memory", kind.value, 0
    d.call("cuMemsetD8Async", a.memory, 7, size(3), None)
    yield "fill", d.read(a.memory, 3), b"\7\7\7"


def virtual_memory(d):
    Context(d)
    handle = d.create_shareable(0)
    first = d.map(handle, 0)
    d.call("cuMemcpyHtoD_v2", first, b"kept", size(4))
    d.call("cuCtxSynchronize")
    file = d.export(handle)
    yield "release while mapped", d.code("cuMemRelease", handle), OK
    yield "unmap", d.code("cuMemUnmap", first, size(GRANULE)), OK
    yield "free the addresses", d.code("cuMemAddressFree", first, size(GRANULE)), OK
    second = d.map(d.get("cuMemImportFromShareableHandle", c.c_void_p(file), FILE_DESCRIPTOR), 0)
    os.close(file)
    yield "bytes after import", d.read(second, 4), b"kept"
    yield "owner", d.get("cuPointerGetAttribute", POINTER_CONTEXT, second).value, None
    yield "ordinal", d.get("cuPointerGetAttribute", POINTER_ORDINAL, second, kind=c.c_int).value, 0


def after_fork(d):
    a = Context(d)
    for function, *args in [
        ("cuInit", 0),
        ("cuDeviceGetCount", unused()),
        ("cuCtxGetCurrent", unused()),
        ("cuCtxSetCurrent", a.handle),
        ("cuDevicePrimaryCtxRetain", unused(), 0),
        ("cuMemAlloc_v2", unused(), size(16)),
    ]:
        yield function, in_fork(d.code, function, *args), "NOT_INITIALIZED"
    yield "cuStreamSynchronize", in_fork(d.code, "cuStreamSynchronize", a.stream), OK
    yield "the parent", d.launch(a.function, a.stream), OK


def visible_devices(d):
    def shown(value):
        os.environ["CUDA_VISIBLE_DEVICES"] = value
        code = d.code("cuInit", 0)
        return [d.uuid(ordinal) for ordinal in range(d.count())] if code == OK else code

    first = in_fork(shown, "0")
    name = f"GPU-{first[0]}"
    for value in ["0,99", "0,-1", "0,-1,0", "0,", " 0", "0,x", name, name[:12]]:
        yield repr(value), in_fork(shown, value), first
    for value in ["", "-1", "99", "99,0", "x", ",0", "GPU-x", "MIG-x"]:
        yield repr(value), in_fork(shown, value), "NO_DEVICE"
    yield "'0,0'", in_fork(shown, "0,0"), "INVALID_DEVICE"


GROUPS = [
    before_init,
    without_context,
    context_stack,
    two_contexts,
    captures,
    launches,
    memory,
    virtual_memory,
    after_fork,
    visible_devices,
]


def ask(group):
    answers = []
    try:
        for answer in group(Driver()):
            answers.append(answer)
    except RuntimeError as error:
        answers.append(("the remaining probes", str(error), OK))
    return answers


def mismatches():
    return [
        f"{group.__name__}: {question}: got {answer!r}, expected {expected!r}"
        for group in GROUPS
        for question, answer, expected in in_fork(ask, group)
        if answer != expected
    ]


if __name__ == "__main__":
    sys.exit("\n".join(mismatches()) or 0)
