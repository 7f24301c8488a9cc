#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel into dist/ for each Python version given, such as 3.12.
# conda-forge supplies the compilers, the old glibc, the codecs and the Pythons.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/wheel
prefix=$work/toolchain

if ! command -v micromamba > /dev/null; then
  echo "make wheel needs micromamba on the PATH, to get its toolchain from conda-forge:" \
    "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
  exit 1
fi

# Makes the environment $1 of the packages that follow, unless it has been made of just those.
environment() {
  local folder=$1
  shift
  [[ $(cat "$folder/.packages" 2> /dev/null) != "$*" ]] || return 0
  rm -rf "$folder"
  micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" > "$folder/.packages"
}

# GCC 12 is the compiler that the tests run with. NVTX's headers in CUDA 12.8 are not yet under Apache's licence.
environment "$prefix" gxx_linux-64=12 sysroot_linux-64=2.28 cmake ninja patchelf python=3.12 pip \
  libjpeg-turbo=3 libdeflate zlib libwebp-base libhwy fmt xxhash "cuda-nvtx-dev>=13"
# Machine code from CUDA 12 runs on driver 525, and 12.8 is the first that knows Blackwell.
environment "$work/cuda" cuda-version=12.8 cuda-nvcc-impl cuda-cudart-dev
export PATH=$prefix/bin:$PATH

# All Pythons share these tools and one CMake folder, so that only the bindings are compiled for each.
export PYTHONPATH=$work/tools
if [[ ! -d $PYTHONPATH ]]; then
  python -m pip install --quiet --root-user-action=ignore --target "$PYTHONPATH" \
    --group build auditwheel exceptiongroup tomli typing-extensions wheel
fi
python scripts/relax_highway.py "$prefix/lib/libhwy.so"

export CXX=$prefix/bin/x86_64-conda-linux-gnu-g++ CMAKE_PREFIX_PATH=$prefix CMAKE_GENERATOR=Ninja
unset CXXFLAGS LDFLAGS LIBRARY_PATH CPATH
options=(
  -U'_Python*' -U'NB_*' -U'CUDA*'
  -DCUDAToolkit_ROOT="$work/cuda/targets/x86_64-linux" -DCUDAToolkit_NVCC_EXECUTABLE="$work/cuda/bin/nvcc"
  -DCMAKE_CXX_FLAGS="-idirafter$prefix/targets/x86_64-linux/include"
  -DHEADRACE_CUDA=ON -DHEADRACE_CUDA_ARCHITECTURES='75;80;86;90;100;120'
  -DCMAKE_LIBRARY_PATH="$prefix/x86_64-conda-linux-gnu/sysroot/usr/lib"
  # manylinux leaves zlib and libstdc++ to the system, whose versions may be older than we need.
  -DZLIB_USE_STATIC_LIBS=ON -DCMAKE_MODULE_LINKER_FLAGS=-static-libstdc++
)

for version in "$@"; do
  environment "$work/python$version" "python=$version" pip
  rm -rf "$work/raw"
  "$work/python$version/bin/python" -m pip wheel . --verbose --no-deps --no-build-isolation --wheel-dir "$work/raw" \
    -Cbuild-dir="$work/cmake" -Cbuild.targets=_core "${options[@]/#/-Ccmake.args=}"
  python -m wheel unpack --dest "$work/raw" "$work"/raw/*.whl
  python scripts/collect_licences.py "$prefix" "$work"/raw/*/*.dist-info/licenses
  python -m wheel pack --dest-dir "$work/raw" "$work"/raw/*/
  # This bundles the shared libraries under names of their own, so they cannot clash with Pillow's or torchvision's.
  AUDITWHEEL_LD_LIBRARY_PATH=$prefix/lib python -m auditwheel repair "$work"/raw/*.whl \
    --plat manylinux_2_28_x86_64 --only-plat --strip --wheel-dir dist
done
