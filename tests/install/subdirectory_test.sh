#!/usr/bin/env bash
# Usage: subdirectory_test.sh SOURCE_FOLDER STATIC_LIBRARY
# Includes Tally in a C project, which must get the library and nothing else.
set -euxo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake -G Ninja -S "$(dirname "$0")/consumer" -B "$work" -DTALLY_SOURCE_DIR="$1"
test -z "$(find "$work/tally" -mindepth 1 -maxdepth 1 -type d ! -name runtime ! -name CMakeFiles)"
grep -x 'CMAKE_BUILD_TYPE:STRING=' "$work/CMakeCache.txt"

# Compiling the whole library again would double the time of the tests. So compile one file of it, then let the
# project's own link command run on the library that is already built.
cd "$work"
ninja tally/runtime/CMakeFiles/tally_objects.dir/api/error.cpp.o CMakeFiles/with_tally.dir/main.c.o
cp "$2" tally/runtime/
ninja -t commands -s with_tally | bash
./with_tally
