#!/usr/bin/env bash
# Installs the development build into a temporary prefix, builds examples/cpp against it, and runs that on device $1.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

cmake --install build/dev --prefix "$work/prefix" > /dev/null
cmake -S examples/cpp -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" --log-level=WARNING
cmake --build "$work/build"

.venv/bin/python -c "from PIL import Image
Image.new('RGB', (320, 240), 'white').save('$work/white.jpg')
Image.new('RGB', (90, 130), 'black').save('$work/black.png')"

# Any crop of these has the mean, over the channels, of (1 - mean) / deviation and of -mean / deviation.
"$work/build/augment" "$1" "$work/white.jpg" "$work/black.png" | diff - <(
  echo "2x3x224x224 on $1"
  echo "image 0: mean 2.43916"
  echo "image 1: mean -1.98602"
)
