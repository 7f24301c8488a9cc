"""The default of `hr.settings.threads`, on a mock machine of 64 cores."""

import os
import subprocess
import sys

import pytest

# It shows the files under $MACHINE in place of the system's, and takes each process's cores from there.
SHIM = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char* mocked(const char* path) {
  static char moved[4096];
  const char* machine = getenv("MACHINE");
  if (!machine || (!strstr(path, "cgroup") && !strstr(path, "/dev/nvidia"))) return path;
  snprintf(moved, sizeof moved, "%s%s", machine, path);
  return moved;
}
FILE* fopen(const char* path, const char* mode) { return REAL(fopen)(mocked(path), mode); }
FILE* fopen64(const char* path, const char* mode) { return REAL(fopen64)(mocked(path), mode); }
int glob(const char* pattern, int flags, int (*failed)(const char*, int), glob_t* found) {
  char children[4096];
  snprintf(children, sizeof children, "%s/children", getenv("MACHINE"));
  return REAL(glob)(strstr(pattern, "/children") ? children : mocked(pattern), flags, failed, found);
}
long sysconf(int name) {
  return name == _SC_NPROCESSORS_ONLN && getenv("MACHINE") ? 64 : REAL(sysconf)(name);
}
int sched_getaffinity(pid_t process, size_t size, cpu_set_t* cores) {
  if (!getenv("MACHINE")) return REAL(sched_getaffinity)(process, size, cores);
  CPU_ZERO_S(size, cores);
  const int first = process == 0 ? 0 : process - 5000000;
  for (int core = 0; core < atoi(getenv("CORES")); ++core) CPU_SET_S(first + core, size, cores);
  return 0;
}
"""

ASK = """
import ast, os, sys
import headrace as hr
for variables in ast.literal_eval(sys.argv[1]):
    os.environ.update(variables)
    print(hr._core.share_of_cores() if "AFRESH" in variables else hr.settings.threads)
    for name in variables:
        del os.environ[name]
"""

GPUS = {f"dev/nvidia{name}": "" for name in (0, 1, 2, 3, "ctl")}


def v2(own, **quotas):
    files = {f"sys/fs/cgroup/{name.replace('_', '/')}/cpu.max": text for name, text in quotas.items()}
    return {"proc/self/cgroup": f"0::{own}\n", **files}


def v1(own, folder, quota):
    return {
        "proc/self/cgroup": f"3:cpuset:/other\n2:cpu,cpuacct:{own}\n0::/\n",
        f"sys/fs/cgroup/{folder}/cpu.cfs_quota_us": quota,
        f"sys/fs/cgroup/{folder}/cpu.cfs_period_us": "100000",
    }


def ranks_at(*first_cores):
    return {"children": " ".join(str(5000000 + core) for core in first_cores)}


TORCHRUN = {"LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "4", "WORLD_SIZE": "8"}
CASES = {
    "alone": ({}, {}, 64),
    "v2 in a namespace": (v2("/", _="250000 100000"), {}, 3),
    "v2 without a limit": (v2("/a", a="max 100000"), {}, 64),
    "v2, the parent's limit": (v2("/a/b/c", a="400000 100000", a_b_c="900000 100000"), {}, 4),
    "v2, its own limit": (v2("/a/b", a="400000 100000", a_b="200000 100000"), {}, 2),
    "v1": (v1("/a/b", "cpu,cpuacct/a", "500000"), {}, 5),
    "v1 in a container": (v1("/docker/abc", "cpu", "600000"), {}, 6),
    "v1 without a limit": (v1("/", "cpu", "-1"), {}, 64),
    "torchrun": ({}, TORCHRUN, 16),
    "torchrun on a quarter of a node": (ranks_at(0, 0, 0), TORCHRUN | {"CORES": "16"}, 4),
    "ranks that are pinned apart": (ranks_at(16, 32, 48), TORCHRUN | {"CORES": "16"}, 16),
    "ranks that are pinned in pairs": (ranks_at(0, 32, 32), TORCHRUN | {"CORES": "32"}, 16),
    "pinned ranks share a quota": (ranks_at(16, 32, 48) | v2("/", _="8 1"), TORCHRUN | {"CORES": "16"}, 2),
    "Lightning": (GPUS, {"LOCAL_RANK": "0", "WORLD_SIZE": "2", "NODE_RANK": "0"}, 32),
    "Lightning on four nodes": (GPUS, {"LOCAL_RANK": "0", "WORLD_SIZE": "16", "NODE_RANK": "0"}, 16),
    "Lightning's spawn": (GPUS, {"LOCAL_RANK": "2"}, 16),
    "no rank": (GPUS, {"LOCAL_RANK": "-1", "WORLD_SIZE": "x"}, 64),
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    shim = tmp_path_factory.mktemp("cores") / "shim.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim, "-ldl"], input=SHIM.encode(), check=True
    )
    env = {name: value for name, value in os.environ.items() if name not in {*TORCHRUN, "HEADRACE_THREADS"}}
    env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {shim}"
    return lambda cases: [
        int(line)
        for line in subprocess.check_output([sys.executable, "-c", ASK, repr(cases)], env=env).split()
    ]


def test_quotas_pinning_and_ranks(ask, tmp_path):
    for case, (files, _, _) in CASES.items():
        for name, text in files.items():
            (file := tmp_path / case / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
    common = {"AFRESH": "1", "CORES": "64"}
    answers = ask([common | {"MACHINE": str(tmp_path / name)} | case[1] for name, case in CASES.items()])
    assert dict(zip(CASES, answers, strict=True)) == {name: case[2] for name, case in CASES.items()}


def test_a_process_that_becomes_a_rank_gives_up_cores(ask, tmp_path):
    alone = {"MACHINE": str(tmp_path), "CORES": "64"}
    assert ask([alone, alone | {"LOCAL_RANK": "0", "WORLD_SIZE": "4"}]) == [64, 16]
