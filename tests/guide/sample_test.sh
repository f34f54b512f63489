#!/usr/bin/env bash
# Usage: sample_test.sh FILE SAMPLE INCLUDE_FOLDER LINK_COMMAND...
# Compiles a sample with both compilers. A page's must print the block that follows it, and an example what its last
# comment says, also under stress.
set -euo pipefail
file=$1 sample=$2 include=$3
link=("${@:4}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# block N: the Nth fenced block, counting from the sample's.
block() {
  awk -v sample="$sample" -v wanted="$1" '
    /^```/ { if (fences || $2 == sample) fences++; next }
    fences == 2 * wanted - 1' "$file"
}
if [[ $file == *.md ]]; then
  block 1 >"$work/$sample"
  block 2 >"$work/expected"
else
  cp "$file" "$work/$sample"
  sed '1,/^\/\* Prints:$/d; $d' "$file" >"$work/expected"
fi
test -s "$work/expected"

if [[ $sample == *.c ]]; then
  compilers=(gcc clang-22) flags=(-std=c11)
else
  compilers=(g++ clang++-22) flags=(-std=c++20 -fno-exceptions -fno-rtti)
fi

for compiler in "${compilers[@]}"; do
  "$compiler" "${flags[@]}" -O2 -Wall -Wextra -Werror -I "$include" -c "$work/$sample" -o "$work/sample.o"
  "${link[0]}" "$work/sample.o" "${link[@]:1}" -o "$work/sample"
  for options in '' '--gc-stress=1 --gc-verify'; do
    echo "$compiler $options"
    TALLY_OPTIONS=$options "$work/sample" | diff -u "$work/expected" -
  done
done
