"""Driver 525 is enough for a build with CUDA 12, and an older one is told what it needs."""

import re

import headrace as hr
from simulation import assert_clean, run
from tensor_support import assert_holds, sample
from test_simulated_contexts import every_gpu_from_every_thread, raw

CUDA_OF_525 = 12000


def without_the_newer_calls():
    assert not raw().has("cuStreamGetGreenCtx")
    every_gpu_from_every_thread()


def test_no_call_after_driver_525_is_needed():
    run(without_the_newer_calls, calls_version=CUDA_OF_525, execute=True)


def test_kernels_for_a_gpu_before_hopper_run_in_turn():
    run(every_gpu_from_every_thread, ptx_version=75, execute=True)


def complaint():
    """Or None if the GPU works. The CPU works either way."""
    batch, pixels = sample()
    assert_holds(hr.stack(batch, device="cpu"), pixels)
    try:
        assert_holds(hr.stack(batch), pixels)
    except hr.DeviceError as error:
        return str(error)
    return assert_clean([0])


def test_the_driver_that_the_error_names_is_the_oldest_that_works():
    on_driver_520 = run(complaint, gpus=1, driver_version=11080)
    found = re.search(r"supports CUDA 11\.8, but this build needs driver (\d+) or later", on_driver_520)
    on_driver_525 = run(complaint, gpus=1, driver_version=CUDA_OF_525, execute=True)
    if found[1] == "525":
        assert on_driver_525 is None
    else:
        assert re.search(r"needs driver 580 or later .* build Headrace with CUDA 12\.8", on_driver_525)


def test_a_driver_that_cannot_compile_the_kernels_is_told_so():
    assert "HEADRACE_CUDA_ARCHITECTURES" in run(complaint, gpus=1, no_jit=True)
