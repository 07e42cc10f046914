# shellcheck shell=bash
# Tools that Debian 12 lacks, kept under build/. Source this file in the project's root.

# Puts buf, grpcurl and helm on PATH, or says that it cannot.
use_conda_tools() {
  local folder=$PWD/build/tools tool missing=()
  export PATH=$PATH:$folder/bin
  for tool in buf grpcurl helm; do
    command -v "$tool" >/dev/null || missing+=("$tool")
  done
  ((${#missing[@]} > 0)) || return 0
  if command -v micromamba >/dev/null; then
    echo "Installing buf, grpcurl and helm from conda-forge into $folder" >&2
    micromamba create --quiet --yes -p "$folder" -c conda-forge buf grpcurl kubernetes-helm >&2
  else
    echo "Missing: ${missing[*]}, and micromamba to install them. Their tests will skip." >&2
  fi
}

# Enters a virtual environment with the Python client and the pinned test and lint tools.
use_python_tools() {
  local folder=$PWD/build/venv
  [[ -x $folder/bin/pip ]] || python3 -m venv "$folder"
  export PATH=$folder/bin:$PATH
  pip install --quiet --requirement tests/python/requirements.txt
  # Each time, so that it has the latest sources and .proto files.
  pip install --quiet --no-build-isolation --no-deps ./client/python
}
