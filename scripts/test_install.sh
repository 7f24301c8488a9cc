#!/usr/bin/env bash
# Runs the cmake commands of docs/install.md with a temporary home, and then examples/cpp on device $1.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

# The release build is only configured. The development build, which is compiled already, then takes its place.
commands=$(sed --quiet '/^cmake /{s|-B build/release|-B ~/release|; s|build/release|build/dev|; s|build/example|~/example|; p}' docs/install.md)
HOME=$work bash -e -c "$commands" > "$work/log" || { cat "$work/log"; exit 1; }

# A project that asks for the first release still finds this one.
cp -r examples/cpp "$work/old"
sed -i 's/find_package(headrace [0-9.]*/find_package(headrace 0.1/' "$work/old/CMakeLists.txt"
cmake -S "$work/old" -B "$work/old/build" -DCMAKE_PREFIX_PATH="$work/.local" > "$work/log" || { cat "$work/log"; exit 1; }

.venv/bin/python -c "from PIL import Image
Image.new('RGB', (320, 240), 'white').save('$work/white.jpg')
Image.new('RGB', (90, 130), 'black').save('$work/black.png')"

# Any crop of these has the mean, over the channels, of (1 - mean) / deviation and of -mean / deviation.
"$work/example/augment" "$1" "$work/white.jpg" "$work/black.png" | diff - <(
  echo "2x3x224x224 on $1"
  echo "image 0: mean 2.43916"
  echo "image 1: mean -1.98602"
)
