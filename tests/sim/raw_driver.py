"""Whichever libcuda.so.1 the loader finds, through ctypes, with nothing of Headrace in between."""

import contextlib
import ctypes as c
import os
import pickle
import traceback
import uuid

PTX = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry nothing(.param .u64 pointer) { ret; }
"""

CAPTURE_MODES = ["global", "thread_local", "relaxed"]
GRANULE = 2 << 20
FILE_DESCRIPTOR = 1
size = c.c_size_t


class Location(c.Structure):
    _fields_ = (("type", c.c_int), ("ordinal", c.c_int))


class AllocationProperties(c.Structure):
    _fields_ = (("type", c.c_int), ("handle_types", c.c_int), ("location", Location), ("rest", c.c_char * 16))


class Access(c.Structure):
    _fields_ = (("location", Location), ("flags", c.c_int))


class Driver:
    def __init__(self):
        self.library = c.CDLL("libcuda.so.1")

    def has(self, function):
        """Some versions of ctypes crash on a symbol that is null, as the simulator's missing calls are."""
        find = c.CDLL(None).dlsym
        find.restype = c.c_void_p
        return find(c.c_void_p(self.library._handle), function.encode()) is not None

    def code(self, function, *args):
        """Calls a function and returns its result's name, such as "SUCCESS" or "INVALID_HANDLE"."""
        name = c.c_char_p()
        result = getattr(self.library, function)(*args)
        self.library.cuGetErrorName(result, c.byref(name))
        return name.value.decode().removeprefix("CUDA_").removeprefix("ERROR_") if name.value else str(result)

    def call(self, function, *args):
        if (code := self.code(function, *args)) != "SUCCESS":
            raise RuntimeError(f"{function}: {code}")

    def get(self, function, *args, kind=c.c_void_p):
        """Calls a function whose first argument receives the result, and returns that."""
        result = kind()
        self.call(function, c.byref(result), *args)
        return result

    def count(self):
        return self.get("cuDeviceGetCount", kind=c.c_int).value

    def uuid(self, ordinal):
        return str(uuid.UUID(bytes=self.get("cuDeviceGetUuid_v2", ordinal, kind=c.c_char * 16).raw))

    def read(self, address, count):
        return self.get("cuMemcpyDtoH_v2", address, size(count), kind=c.c_char * count).raw

    def launch(self, function, stream, pointer=None, *, grid=1, block=1, shared=0):
        parameter = pointer or c.c_void_p()
        parameters = (c.c_void_p * 1)(c.addressof(parameter))
        return self.code(
            "cuLaunchKernel", function, grid, 1, 1, block, 1, 1, shared, stream, parameters, None
        )

    @contextlib.contextmanager
    def capturing(self, stream, mode):
        """Captures on a stream, and raises at the end if the capture was invalidated."""
        self.call("cuStreamBeginCapture_v2", stream, CAPTURE_MODES.index(mode))
        try:
            yield
        finally:
            self.call("cuStreamEndCapture", stream, c.byref(c.c_void_p()))

    def create_shareable(self, ordinal):
        properties = AllocationProperties(1, FILE_DESCRIPTOR, Location(1, ordinal))
        return self.get("cuMemCreate", size(GRANULE), c.byref(properties), size(0))

    def export(self, handle):
        return self.get("cuMemExportToShareableHandle", handle, FILE_DESCRIPTOR, size(0), kind=c.c_int).value

    def map(self, handle, ordinal):
        """Maps one granule for this GPU to read and write, and returns its address."""
        address = self.get("cuMemAddressReserve", size(GRANULE), size(0), None, size(0))
        self.call("cuMemMap", address, size(GRANULE), size(0), handle, size(0))
        self.call("cuMemSetAccess", address, size(GRANULE), c.byref(Access(Location(1, ordinal), 3)), size(1))
        return address


class Context:
    """A context with one resource of each kind. It is left current."""

    def __init__(self, driver, ordinal=0, *, primary=False):
        driver.call("cuInit", 0)
        self.driver = driver
        if primary:
            self.handle = driver.get("cuDevicePrimaryCtxRetain", ordinal)
        else:
            self.handle = driver.get("cuCtxCreate_v2", 0, ordinal)
            driver.get("cuCtxPopCurrent_v2")
        self.enter()
        self.stream = driver.get("cuStreamCreate", 1)
        self.event = driver.get("cuEventCreate", 2)
        self.module = driver.get("cuModuleLoadData", PTX)
        self.function = driver.get("cuModuleGetFunction", self.module, b"nothing")
        self.memory = driver.get("cuMemAlloc_v2", size(1024))

    def enter(self):
        self.driver.call("cuCtxSetCurrent", self.handle)


def in_fork(function, *args):
    """What the function returns in a forked child."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(function(*args), pipe)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        result = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(result)
