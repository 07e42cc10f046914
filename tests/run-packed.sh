#!/usr/bin/env bash
# Runs every test program beside this script, in an unpacked tarball. Arguments go to each.
set -uo pipefail
status=0
for program in "$(dirname "$0")"/*_tests; do
  "$program" --gtest_brief=1 "$@" || status=1
done
exit "$status"
