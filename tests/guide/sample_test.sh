#!/usr/bin/env bash
# Usage: sample_test.sh PAGE SAMPLE INCLUDE_FOLDER LINK_COMMAND...
# Compiles one sample of the page with both compilers. It must print the block that follows it, also under stress.
set -euo pipefail
page=$1 sample=$2 include=$3
link=("${@:4}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# block N: the Nth fenced block, counting from the sample's.
block() {
  awk -v sample="$sample" -v wanted="$1" '
    /^```/ { if (fences || $2 == sample) fences++; next }
    fences == 2 * wanted - 1' "$page"
}
block 1 >"$work/$sample"
block 2 >"$work/expected"
test -s "$work/expected"

if [[ $sample == *.c ]]; then
  compilers=(gcc clang) flags=(-std=c11)
else
  compilers=(g++ clang++) flags=(-std=c++20 -fno-exceptions -fno-rtti)
fi

for compiler in "${compilers[@]}"; do
  "$compiler" "${flags[@]}" -O2 -Wall -Wextra -Werror -I "$include" -c "$work/$sample" -o "$work/sample.o"
  "${link[0]}" "$work/sample.o" "${link[@]:1}" -o "$work/sample"
  for options in '' '--gc-stress=1 --gc-verify'; do
    echo "$compiler $options"
    TALLY_OPTIONS=$options "$work/sample" | diff -u "$work/expected" -
  done
done
