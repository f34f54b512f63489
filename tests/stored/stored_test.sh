#!/usr/bin/env bash
# Usage: stored_test.sh PROGRAMS_FOLDER FIXTURES_FOLDER
# Users keep traces and statistics. The fixtures were written by the first release that had their format, and so were
# the `-report.json` files that say what the traces hold. Never write them again: a new version gets a new folder.
set -euxo pipefail
PATH=$1:$PATH
cd "$2"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for trace in *.tally; do
  # Later readers may say more, but nothing else.
  tally report "$trace" --json | jq -e --slurpfile stored "${trace%.tally}-report.json" \
    '. as $now | .complete and all($stored[0] | tostream | select(length == 2); .[1] as $old | .[0] as $at | $now | getpath($at) == $old)'
  tally blocks "$trace" --json | jq -e '.complete and .steps == 40'
  for format in html folded pprof massif heaptrack perfetto csv; do
    [[ $trace == *totals* && $format == heaptrack ]] && continue # That format needs single blocks.
    tally export "$trace" --format $format -o "$work/out"
    test -s "$work/out"
  done
done

# The counters of the same runs are a second witness. Frames and tables are not traced.
for pair in scheme.tally:scheme-stats.json lua-native.tally:lua-stats.json; do
  tally report "${pair%:*}" --json | jq -e --slurpfile stats "${pair#*:}" \
    '[$stats[0].spaces | del(.frames, .metadata)[]] as $spaces
    | .total.allocations == ([$spaces[].allocated_objects] | add) and .total.allocated_bytes == ([$spaces[].allocated_bytes] | add)'
done

# A program that reads the stored statistics reads today's: while the version stands, each field keeps its place and type.
tally-scheme --mem-stats=json --mem-stats-file="$work/scheme-stats.json" --gc-log="$work/scheme-gc.json" \
  --gc-log-format=json sessions.scm
tally-lua --mem-stats=json --mem-stats-file="$work/lua-stats.json" sessions.lua
for name in scheme-stats.json scheme-gc.json lua-stats.json; do
  jq -e -s --slurpfile stored "$name" \
    'def fields: [tostream | select(length == 2) | [(.[0] | map(strings)), (.[1] | type)]] | unique;
    .[0].format == $stored[0].format and .[0].version == $stored[0].version and ($stored | fields) - fields == []' "$work/$name"
done
