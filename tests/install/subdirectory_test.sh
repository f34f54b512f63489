#!/usr/bin/env bash
# Usage: subdirectory_test.sh SOURCE_FOLDER
# Includes Tally in a C project, which must get the library and nothing else.
set -euxo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake -G Ninja -S "$(dirname "$0")/consumer" -B "$work" -DTALLY_SOURCE_DIR="$1"
test -z "$(find "$work/tally" -mindepth 1 -maxdepth 1 -type d ! -name runtime ! -name CMakeFiles)"
grep -x 'CMAKE_BUILD_TYPE:STRING=' "$work/CMakeCache.txt"

cmake --build "$work" --target with_tally
"$work/with_tally"
