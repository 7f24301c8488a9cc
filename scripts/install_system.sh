#!/usr/bin/env bash
# Installs whichever Debian or Ubuntu packages of a group, `build` or `test`, are missing.
set -euo pipefail

case "$1" in
  build)
    packages=(g++ make cmake ninja-build python3-dev python3-venv ca-certificates
              libjpeg-dev libdeflate-dev libpng-dev libwebp-dev zlib1g-dev libhwy-dev libfmt-dev
              libxxhash-dev libgtest-dev) ;;
  test)
    # This version skips system headers, which halves its time.
    tidy=clang-tidy-22
    apt-cache show "$tidy" &> /dev/null || tidy=clang-tidy
    packages=(clang libclang-rt-dev clang-format "$tidy" libjpeg-turbo-progs openssl) ;;
  *) echo "$0: the group is '$1', but must be build or test" >&2; exit 2 ;;
esac

if ! command -v dpkg-query > /dev/null; then
  echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2> /dev/null) == installed* ]] ||
    missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
if ((EUID != 0)); then
  if ! command -v sudo > /dev/null; then
    echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  apt=(sudo "${apt[@]}")
fi
echo "Installing ${missing[*]}"
# One broken source among several fails the update, and need not stop the install.
"${apt[@]}" update || true
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
