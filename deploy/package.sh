#!/usr/bin/env bash
# Packs a finished build, with the libraries that it needs, into a tarball that runs from any folder
# on a Linux host with glibc 2.36 or later. A GPU needs only its driver.
#
#   deploy/package.sh [--tests] [BUILD_DIR [OUTPUT_DIR]]
#
# --tests adds the tests and benchmarks, which bin/run-tests and bin/theo-bench run.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
components=(programs)
if [[ ${1:-} == --tests ]]; then
  components+=(tests)
  shift
fi
build=${1:-$root/build}
output=${2:-$root/dist}

name=theo-$("$build/bin/theod" --version | cut -d' ' -f2)-linux-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
for component in "${components[@]}"; do
  cmake --install "$build" --prefix "$stage/$name" --component "$component" --strip >/dev/null
done

# The programs look in ../lib/theo first. The C and C++ run-time libraries stay the host's.
mkdir -p "$stage/$name/lib/theo"
{ ldd "$stage/$name"/bin/* 2>/dev/null || true; } | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -Ev '/(libc|libm|libstdc\+\+|libgcc_s|libpthread|libdl|librt|ld-linux[^/]*)\.so' |
  xargs cp --dereference --target-directory "$stage/$name/lib/theo"

mkdir -p "$output"
tar -C "$stage" -czf "$output/$name.tar.gz" "$name"
echo "$output/$name.tar.gz"
