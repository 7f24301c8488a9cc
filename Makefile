# Each target sets up what it needs, on Debian and Ubuntu the system's packages too, and repeats no work.
#
#   make demo [PHOTOS=folder]   the main job on real photos; writes demo.png
#   make build                  the development build, with the package installed in .venv
#   make test                   lint and all tests, on the CPU and the simulated driver
#   make test-gpu               the same test bodies on a GPU
#   make test-floors            the oldest libraries and driver calls that are supported; needs Python 3.12 or before
#   make test-fuzz              a short, seeded run of the fuzzers; FUZZ_SECONDS=600 for a long one
#   make wheel [PYTHONS=3.12]   manylinux wheels in dist/, by default for each Python; needs micromamba
#   make stub                   write python/headrace/_core.pyi again, after a change in src/bindings
#   make format                 rewrite the sources as lint wants them

PYTHON ?= python3
PYTHONS ?= 3.10 3.11 3.12 3.13 3.14
export PATH := $(CURDIR)/.venv/bin:$(PATH)
MAKEFLAGS += --no-builtin-rules --no-print-directory

NATIVE = $(shell find include src tests bench examples -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')
RUN := .venv/bin/python
# The sanitizers before LLVM 18 cannot start under the widest address randomisation, so that is off where allowed.
FIXED_ADDRESSES = $$(setarch -R true 2>/dev/null && echo setarch -R)

.PHONY: build module demo test test-gpu test-cpp test-threads test-cpu-only test-python lint tidy format clean
.PHONY: wheel test-in-turn test-install test-floors test-fuzz stub system system-test

build: build/dev/build.ninja
	cmake --build build/dev

module: build/dev/build.ninja
	cmake --build build/dev --target _core

demo: module .venv/.has-demo
	$(RUN) scripts/demo.py $${PHOTOS:+"$$PHOTOS"}

wheel:
	scripts/build_wheels.sh $(PYTHONS)

# PyTorch downloads while the compiler runs. Lint and tidy take the time that the cores have to spare.
test: system-test
	$(MAKE) -j build lint
	$(MAKE) -j2 tidy test-in-turn

test-in-turn:
	$(MAKE) -j1 test-cpp test-threads test-cpu-only test-install test-fuzz test-python

test-gpu: system-test
	$(MAKE) -j build .venv/.has-test
	HEADRACE_TEST_DEVICE=cuda:0 build/dev/tests/cpp/headrace_tests --gtest_brief=1
	scripts/test_install.sh cuda:0
	$(RUN) -m pytest --device=cuda

test-cpp: system-test build/asan/build.ninja
	cmake --build build/asan
	$(FIXED_ADDRESSES) ctest --test-dir build/asan --output-on-failure --no-tests=error --parallel 2

test-threads: system-test build/tsan/build.ninja
	cmake --build build/tsan --target stress
	$(FIXED_ADDRESSES) ctest --test-dir build/tsan -C Stress -R stress --output-on-failure --no-tests=error

# A Python module may link with symbols missing, so this looks for any of ours.
test-cpu-only: build
	cmake --build build/dev --target without_cuda
	nm --dynamic --demangle --undefined-only build/dev/libwithout_cuda.so > build/dev/undefined.txt
	! grep headrace:: build/dev/undefined.txt

test-install: build
	scripts/test_install.sh cpu

test-fuzz: system-test .venv/.has-test
	$(MAKE) -j2 -f tests/fuzz/Makefile

test-python: build .venv/.has-test
	OMP_NUM_THREADS=1 $(RUN) -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --durations=5

# The other folders' references are the newest libraries.
test-floors: build build/floors/.has-floors
	HEADRACE_SIM_CALLS_VERSION=12000 OMP_NUM_THREADS=1 build/floors/bin/python -m pytest --numprocesses=auto \
	  --maxprocesses=4 --dist=loadfile $(addprefix tests/python/,dask exec gpu io lazy parity runtime torch tracing)

lint: system-test .venv/.has-test
	@echo clang-format && clang-format --dry-run --Werror $(NATIVE)
	$(RUN) -m ruff check
	$(RUN) -m ruff format --check
	$(RUN) -m mypy
	$(RUN) scripts/check_layers.py
	.venv/bin/lint-imports --no-cache --no-logo

tidy: system-test build/dev/build.ninja
	nice $(RUN) scripts/tidy.py build/dev

format: system-test .venv/.has-test
	@clang-format -i $(NATIVE)
	$(RUN) -m ruff check --fix-only
	$(RUN) -m ruff format

stub: module .venv/.has-test
	$(RUN) scripts/write_stub.py
	$(RUN) -m ruff check --fix-only --quiet python/headrace/_core.pyi
	$(RUN) -m ruff format --quiet python/headrace/_core.pyi

clean:
	rm -rf build demo.png python/headrace/_core.*.so

system:
	@scripts/install_system.sh build

system-test: system
	@scripts/install_system.sh test

.venv/bin/python: | system
	$(PYTHON) -m venv .venv

.venv/.has-build: pyproject.toml | .venv/bin/python
	scripts/install_python.sh build
	@touch $@

.venv/.has-%: .venv/.has-build
	scripts/install_python.sh $*
	@touch $@

build/floors/.has-floors: .venv/.has-build
	$(PYTHON) -m venv --clear --without-pip build/floors
	scripts/install_python.sh build build/floors
	scripts/install_python.sh floors build/floors
	@touch $@

.PRECIOUS: build/%/build.ninja
build/%/build.ninja: CMakePresets.json .venv/.has-build | system
	cmake --preset $*
	@touch $@

# These take their kernels from the development build.
build/asan/build.ninja build/tsan/build.ninja: | build
