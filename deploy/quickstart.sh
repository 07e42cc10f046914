#!/usr/bin/env bash
# From a fresh Debian 12 machine to a priced chain: installs what is missing, builds theod and theo
# into build/bin, starts a daemon, prices docs/examples/puts.csv and stops the daemon.
#
#   deploy/quickstart.sh [CMAKE_OPTION...]     such as -DTHEO_CUDA=OFF
#
# The prices go to standard output, and all else to standard error.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/packages.sh build
echo "Building theod and theo. The first time, this takes some minutes." >&2
cmake --preset default "$@" >&2
cmake --build build --parallel "$(nproc)" --target theod theo >&2

# A socket of its own, so that a daemon that already runs here is not in the way.
folder=$(mktemp -d)
address=unix:$folder/theod.sock
build/bin/theod --listen "$address" --http off >&2 &
daemon=$!
stop() {
  kill "$daemon" 2>/dev/null && wait "$daemon"
  rm -rf "$folder"
}
trap stop EXIT

until build/bin/theo health --server "$address" --connect-timeout 1 &>/dev/null; do
  if ! kill -0 "$daemon" 2>/dev/null; then
    echo "The daemon did not start." >&2
    exit 1
  fi
  sleep 0.1
done
build/bin/theo price docs/examples/puts.csv --server "$address"
echo "Next: build/bin/theo --help, and docs/tutorial.md" >&2
