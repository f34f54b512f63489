#!/usr/bin/env bash
# Usage: inputs.sh heaptrack|tally FOLDER SCALE
# Makes the files on which tally-bench times the tally command: heaptrack's recordings of real programs, or one file of
# each kind that Tally writes. Tally's programs must be on the PATH.
set -euo pipefail
mkdir -p "$2"
out=$(realpath "$2")
scale=$3
cd "$(dirname "$0")/../.."
# shellcheck source=benchmarks/tool/record.sh
source benchmarks/tool/record.sh

scaled() { jq -n "$1 * $scale | ceil"; }

heaptrack_inputs() {
  local packages=(json http email asyncio xml unittest)
  record_lua "$out/luacheck" luacheck "$scale"
  record_lua "$out/lua-trees" trees "$scale"
  record_sqlite "$out/sqlite-small" "$(scaled 200000)"
  record_sqlite "$out/sqlite-large" "$(scaled 1600000)"
  record_python "$out/python-tabnanny" tabnanny "${packages[@]:0:$(scaled 3)}"
  record_python "$out/python-compileall" compileall "${packages[@]:0:$(scaled 6)}"
}

tally_inputs() {
  local luacheck=(-e "SCALE=$scale" benchmarks/lua/luacheck.lua)
  tally-lua --mem-trace="$out/ring" --mem-trace-sample=0 --mem-dump="$out/dump" --mem-dump-interval=1ms \
    benchmarks/tool/ring.lua "$(jq -n "10 * $scale")"
  tally export "$out/ring" --format heaptrack -o "$out/ring.zst"
  tally blocks "$out/ring" --json | jq -er '.largest[0].address' >"$out/address"
  tally-lua --mem-trace="$out/luacheck" --mem-trace-sample=0 "${luacheck[@]}"
  tally-lua --mem-trace="$out/native" --mem-trace-sample=0 --mem-trace-stacks=native "${luacheck[@]}"
  tally-scheme benchmarks/snapshot/graph.scm tree "$(scaled 500000)" "$out/snapshot"
}

"$1_inputs"
