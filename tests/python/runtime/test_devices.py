"""`hr.devices()` and a Device's identity agree with CUDA, and do not start it."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import headrace as hr
import pytest
import simulation

LISTS = ["0", "2,0,1", "7,8,1", "3,-1,2", "1,", " 2, 3", "1,x", "+1", "2x,3", "", "-1", ",0", "GPU-", "MIG-x"]
FASTEST_FIRST = [1, 3, 5, 7, 0, 2, 4, 6]


def cudas_list():
    from raw_driver import Driver

    driver = Driver()
    if driver.code("cuInit", 0) != "SUCCESS":
        return []
    return [str(driver.uuid(ordinal)) for ordinal in range(driver.count())]


def our_list():
    return [device.uuid[4:] for device in hr.devices()]


def compare_lists():
    from raw_driver import Driver, in_fork

    first, second, *_ = (device.uuid for device in hr.devices() * 2)
    uuids = [second, f"{first[:12]},{second}", f"{second},GPU-x,{first}", f"0,{second}", f"{second},0"]
    for value in [None, *LISTS, *(uuids if first != second else [first[:12]])]:
        if value is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = value
        assert our_list() == in_fork(cudas_list), value
    assert Driver().code("cuDeviceGetCount", ctypes.byref(ctypes.c_int())) == "NOT_INITIALIZED"


@pytest.mark.parametrize(
    "machine", [{}, {"same_model": 1}, {"mig": 3}, {"env": {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}}, {"gpus": 1}]
)
def test_the_list_is_cudas(machine):
    simulation.run(compare_lists, **machine)


def test_the_list_is_cudas_on_a_real_gpu(device):
    if device == "cpu":
        pytest.skip("needs --device cuda")
    folders = [str(Path(__file__).parent), str(simulation.SOURCES)]
    code = f"import sys; sys.path += {folders}; import test_devices; test_devices.compare_lists()"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=200)
    gpu = hr.Device(device)
    command = ["nvidia-smi", f"--id={gpu.uuid}", "--query-gpu=index,name", "--format=csv,noheader"]
    assert subprocess.check_output(command, text=True).strip() == f"{gpu.physical_index}, {gpu.name}"


def name_gpus():
    gpus = hr.devices()
    assert [gpu.ordinal for gpu in gpus] == list(range(8))
    assert [gpu.physical_index for gpu in gpus] == FASTEST_FIRST
    assert [gpus[0].name, gpus[7].name] == ["Simulated Quadro RTX 6000", "Simulated Tesla T4"]
    assert [hr.Device(gpu.uuid) for gpu in gpus] == [hr.Device(gpu.uuid[:10]) for gpu in gpus] == gpus
    with pytest.raises(hr.DeviceError, match="give more of the UUID"):
        hr.Device("GPU-")
    for missing in lambda: hr.Device("GPU-x"), lambda: hr.Device(8).name:
        with pytest.raises(hr.DeviceError, match=rf"there is no .* sees 8 GPUs.*cuda:7 \({gpus[7].uuid}"):
            missing()
    assert not simulation.counters().initialized
    with pytest.raises(hr.DeviceError, match=f"no cuda:8.*{gpus[7].uuid}"):
        hr.Stream(8)
    hr.Stream(gpus[2].uuid)
    simulation.assert_clean([5])


def test_names_and_uuids():
    simulation.run(name_gpus)


def change_the_variable(starter):
    os.environ["CUDA_VISIBLE_DEVICES"] = "2,5"
    starter()
    os.environ["CUDA_VISIBLE_DEVICES"] = "7"
    assert [gpu.physical_index for gpu in hr.devices()] == [2, 5]
    simulation.assert_clean([])


def start_cuda_through_headrace():
    hr.default_device()


@pytest.mark.parametrize("starter", [cudas_list, start_cuda_through_headrace])
def test_a_started_driver_has_the_last_word(starter):
    simulation.run(change_the_variable, starter, same_model=1)


def name_an_instance():
    instances = [gpu.uuid for gpu in hr._core.machine_gpus() if gpu.uuid.startswith("MIG-")]
    os.environ["CUDA_VISIBLE_DEVICES"] = instances[1]
    gpu = hr.Device(instances[1][:12])
    assert (gpu.ordinal, gpu.physical_index, gpu.uuid) == (0, 3, instances[1])
    with pytest.raises(hr.DeviceError, match="there is no MIG-"):
        hr.Device(instances[0])


def test_mig_instances():
    simulation.run(name_an_instance, mig=3)


def list_without_nvml():
    from raw_driver import in_fork

    assert our_list() == in_fork(cudas_list)
    assert [gpu.physical_index for gpu in hr.devices()] == [None] * 8
    assert not simulation.counters().initialized


def test_without_nvml(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").write_text("This hides any other NVML, and cannot be loaded.")
    folders = f"{tmp_path}:{simulation.environment()['LD_LIBRARY_PATH']}"
    simulation.run(list_without_nvml, same_model=1, env={"LD_LIBRARY_PATH": folders})


def list_a_repeat():
    with pytest.raises(hr.DeviceError, match="CUDA_VISIBLE_DEVICES is '1,1'"):
        hr.devices()


@pytest.mark.parametrize("same_model", [0, 1])
def test_a_repeated_gpu_is_an_error(same_model):
    simulation.run(list_a_repeat, same_model=same_model, env={"CUDA_VISIBLE_DEVICES": "1,1"})


def test_the_cpu():
    cpu = hr.Device("cpu")
    assert (cpu.name, cpu.uuid, cpu.physical_index) == ("CPU", None, None)


def traced_ranges(code):
    env = simulation.environment(env={"NVTX_INJECTION64_PATH": str(simulation.FOLDER / "libprofiler.so")})
    seen = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True)
    return seen.stderr.splitlines()


def test_trace_ranges_reach_a_profiler():
    code = """if True:
        import contextlib, headrace as hr
        @hr.trace("inner")
        def fail(): raise KeyError
        with hr.trace("outer"):
            for _ in range(2):
                with contextlib.suppress(KeyError): fail()
    """
    assert traced_ranges(code) == ["push outer", "push inner", "pop", "push inner", "pop", "pop"]
    with pytest.raises(TypeError, match="must be a string"):
        hr.trace(print)


def test_a_progressive_file_shares_its_batchs_launches_and_waits_for_no_status():
    code = """if True:
        import headrace as hr
        from checks import jpeg
        hr.stack(hr.Batch([jpeg(400, 300, progressive=True), jpeg()]).resize((9, 9)), device=0)
    """
    ranges = traced_ranges(code)
    assert ranges.count("push hr_gather_blocks") == ranges.count("push headrace: launch") == 1
    assert not {"push headrace: wait for the GPU's decoders", "push headrace: decode on the host"} & {*ranges}


def test_the_gpu_starts_on_a_batch_before_its_slow_file_is_decoded():
    code = """if True:
        import headrace as hr
        from checks import jpeg
        hr.settings.threads = 1
        hr.stack(hr.Batch([jpeg(mode="CMYK"), jpeg(seed=1), jpeg(seed=2)]), device=0)
    """
    ranges = traced_ranges(code)
    assert ranges.index("push hr_transform_blocks") < ranges.index("push headrace: decode on the host")
