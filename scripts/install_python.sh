#!/usr/bin/env bash
# Installs a dependency group of pyproject.toml into .venv, or the environment that follows. The group `build`
# also brings Headrace itself.
set -euo pipefail
cd "$(dirname "$0")/.."
python=.venv/bin/python
environment=${2:-.venv}

[[ -x .venv/bin/uv ]] || $python -m pip install --quiet --disable-pip-version-check uv

# uv unpacks PyTorch several times faster than pip, but reads none of pip's settings.
pip_setting() { $python -m pip config get "global.$1" 2> /dev/null || true; }
index=${UV_DEFAULT_INDEX:-${PIP_INDEX_URL:-$(pip_setting index-url)}}
certificates=${SSL_CERT_FILE:-${PIP_CERT:-$(pip_setting cert)}}
[[ -z $index ]] || export UV_DEFAULT_INDEX=$index
[[ -z $certificates ]] || export SSL_CERT_FILE=$certificates
export UV_HTTP_TIMEOUT=${UV_HTTP_TIMEOUT:-300}
install() { .venv/bin/uv pip install --quiet --python "$environment/bin/python" "$@"; }

install --group "$1"
if [[ $1 == build ]]; then
  # CMake is left out here: the preset `dev` puts the compiled module into python/headrace.
  install --editable . --no-build-isolation -C wheel.cmake=false -C editable.mode=inplace
  version=$(PATH=.venv/bin:$PATH cmake --version | grep -om1 '[0-9][0-9.]*' || echo 0)
  printf '%s\n' 3.25 "$version" | sort --version-sort --check=quiet || install 'cmake>=3.25'
fi
