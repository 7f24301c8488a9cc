"""Pickles, copies and messages of tensors, on every back end."""

import copy
import multiprocessing
import pickle
import subprocess
import sys

import headrace as hr
import numpy as np
import pytest
from tensor_support import assert_holds, report, sample, send_sample
from versions import since

# Format 1: a 2x3 uint8 tensor from a GPU, with one failure. Every later release must read it.
STORED = (
    b"\x80\x04cheadrace._tensor\n_unpickle\n(K\x01\x8c\x04cudaC\x06\x00\x01\x02\x03\x04\x05K\x02K\x03\x86"
    b"\x8c\x05uint8]\x8c\x05a.jpg\x8c\x09cut shortK\x01\x87atR."
)


def test_a_stored_pickle_opens_on_the_default_device():
    tensor = pickle.loads(STORED)
    assert_holds(tensor, np.arange(6, dtype=np.uint8).reshape(2, 3))
    assert tensor.device == hr.default_device()
    assert [(e.source, e.reason, e.index) for e in tensor.failures] == [("a.jpg", "cut short", 1)]


def test_newer_and_damaged_pickles_are_refused():
    with pytest.raises(ValueError, match="format 2; upgrade"):
        pickle.loads(STORED.replace(b"(K\x01", b"(K\x02"))
    with pytest.raises(ValueError, match="has 6 bytes, but its shape needs 8"):
        pickle.loads(STORED.replace(b"K\x03\x86", b"K\x04\x86"))


def through_a_pipe(tensor):
    sender, receiver = multiprocessing.Pipe()
    with sender, receiver:
        sender.send(tensor)
        return receiver.recv()


COPIES = [copy.copy, copy.deepcopy, lambda tensor: pickle.loads(pickle.dumps(tensor)), through_a_pipe]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16", "float32"])
def test_a_copy_keeps_values_type_and_failures_and_shares_nothing(device, duplicate, dtype):
    batch, pixels = sample()
    tensor = hr.stack(hr.Batch([batch[0], b"junk"]), device=device, dtype=dtype, on_error="zeros")
    expected = np.stack([pixels[0], 0 * pixels[0]])
    made = duplicate(tensor)
    hr.stack(batch, out=tensor)
    assert (made.device, made.dtype, made.shape) == (tensor.device, dtype, tensor.shape)
    np.testing.assert_array_equal(made.numpy(), expected)
    assert [error.index for error in made.failures] == [1]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("part", [np.s_[::-1, 1::2], np.s_[:0], np.s_[1, 2, ...]])
def test_a_copy_of_a_strided_empty_or_scalar_tensor(device, duplicate, part):
    array = np.arange(24, dtype=np.int64).reshape(4, 6)[part]
    assert_holds(duplicate(hr.Tensor(array).to(device)), array)


@since("numpy", "2.1")
def test_read_only_memory_stays_read_only():
    batch, pixels = sample()
    tensor = hr.Tensor(np.frombuffer(bytes(pixels.size), np.uint8).reshape(pixels.shape))
    with pytest.raises(ValueError, match="out is read-only"):
        hr.stack(batch, out=tensor)
    assert not tensor.numpy().flags.writeable
    assert not np.from_dlpack(tensor).flags.writeable
    assert copy.copy(tensor).numpy().flags.writeable


def test_a_tensor_outlives_its_sender_and_is_sent_on(device):
    spawn = multiprocessing.get_context("spawn")
    (first, first_end), (second, second_end) = spawn.Pipe(), spawn.Pipe()
    sender = spawn.Process(target=send_sample, args=(first_end, device), daemon=True)
    reporter = spawn.Process(target=report, args=(second_end,), daemon=True)
    for process, end in [(sender, first_end), (reporter, second_end)]:
        process.start()
        end.close()
    tensor = first.recv()
    first.send(None)
    sender.join()
    second.send(tensor)
    place, values, returned = second.recv()
    second.send(None)
    reporter.join()
    assert (sender.exitcode, reporter.exitcode) == (0, 0)
    assert place == str(tensor.device) == str(returned.device) == device
    for found in (tensor.numpy(), values, returned.numpy()):
        np.testing.assert_array_equal(found, sample()[1])


def test_empty_cache_keeps_only_live_tensors(device):
    batch, pixels = sample()
    kept = hr.stack(batch, device=device)
    hr.stack(batch, device=device)
    hr.empty_cache(device)
    info = hr.memory_info(device)
    assert info.reserved == info.in_use >= pixels.size
    assert_holds(kept, pixels)
    assert_holds(hr.stack(batch, device=device), pixels)


def test_multiprocessing_learns_of_tensors_without_being_imported():
    code = """
import sys, headrace
assert "multiprocessing" not in sys.modules
from multiprocessing.reduction import ForkingPickler
assert headrace.Tensor in ForkingPickler(sys.stdout.buffer).dispatch_table
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@since("numpy", "2.1")
def test_a_read_only_tensor_is_exported_only_with_its_flag():
    tensor = hr.Tensor(np.frombuffer(b"abcd", np.uint8))
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    assert not np.from_dlpack(tensor).flags.writeable
    assert np.from_dlpack(tensor, copy=True).flags.writeable
    assert tensor.__dlpack__(copy=True) is not None


class Exporter:
    def __init__(self, array, **options):
        self.array, self.options = array, options

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | self.options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@since("numpy", "2.1")
def test_out_is_never_a_copy_or_read_only():
    batch, pixels = sample()
    copying, frozen = Exporter(np.zeros_like(pixels), copy=True), Exporter(pixels.copy())
    frozen.array.flags.writeable = False
    for out in copying, frozen, hr.Tensor(copying), hr.Tensor(frozen):
        with pytest.raises(ValueError, match="out is read-only, or exports only a copy"):
            hr.stack(batch, out=out)
    assert_holds(hr.Tensor(Exporter(pixels, copy=True)), pixels)
    hr.stack(batch, out=Exporter(copying.array))
    np.testing.assert_array_equal(copying.array, pixels)


@since("numpy", "2.1")
def test_numpy_gets_no_copy_where_it_forbids_one():
    batch, _ = sample()
    tensor = hr.stack(batch, device="cpu")
    assert np.shares_memory(np.asarray(tensor, copy=False), tensor.numpy())
    for source, dtype in (tensor, np.float32), (hr.stack(batch, device="cpu", dtype="bfloat16"), None):
        with pytest.raises(ValueError, match="without a copy"):
            np.asarray(source, dtype, copy=False)
