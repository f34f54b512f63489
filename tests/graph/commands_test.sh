#!/usr/bin/env bash
# Usage: commands_test.sh PROGRAMS_FOLDER SHARING_VM
# `tally graph` on real dumps, and the graphs of both hosts.
set -euo pipefail
PATH=$1:$PATH
vm=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# expect STATUS COMMAND...: runs it, and keeps both of its outputs in `out`.
expect() {
  local status=0
  echo "${*:2}"
  "${@:2}" >out 2>&1 || status=$?
  ((status == $1)) || { cat out && echo "FAILED: exit status $status" && exit 1; }
}
# shows [COUNT] PATTERN: so many lines of `out` match.
shows() {
  local count=1
  if (($# == 2)); then count=$1 && shift; fi
  [[ $(grep -cE -- "$1" out) == "$count" ]] || { cat out && echo "FAILED: wanted $count of: $1" && exit 1; }
}

"$vm" --mem-dump=strong strong 100
"$vm" --mem-dump=weak weak 350

expect 0 tally graph strong
shows '^strong: process [0-9]+ of sharing_vm, detailed, at '
shows '0.98 KiB +0.98 KiB +mapping  \(owns global/segment\)'
shows '100 B +100 B +3 +cache  \(policy lru \\x1b\[31m\\xff\)'
shows 4 '^problem: (ownership cycle|duplicate node|edge to nothing|children larger)'
expect 0 tally graph weak
shows 0 'mapping|segment'

# The strong process saves the weak one's mapping, and they split the segment.
expect 0 tally graph strong weak
shows 2 '0.98 KiB +500 B +mapping'
expect 2 tally graph strong weak -o ./weak
shows 'is the dump itself'
expect 0 tally graph strong weak -o both
expect 0 tally graph both --at 1h
shows 2 '0.98 KiB +500 B +mapping'
cat strong weak | gzip >joined
expect 0 tally graph - <joined
shows 2 '0.98 KiB +500 B +mapping'
expect 0 tally graph strong strong strong --json
shows '"effective_bytes":333,.*"effective_bytes":333,.*"effective_bytes":334,'

expect 0 tally graph weak --base strong
shows '100 B +350 B +\+250 B +\+250 B +- +vm/jit/cache$'
expect 0 tally graph strong weak --base strong --json
shows '"name":"vm/jit/cache","base":\{"size_bytes":100,[^}]*\},"new":\{"size_bytes":450,'
expect 0 tally graph strong --base-at 0 --depth 1
shows '  vm$'
shows 0 '  vm/'
expect 0 tally graph strong --at 0
shows 0 ' vm'
expect 0 tally graph strong --list
shows 2 '^ +[0-9]+\.[0-9]{3}s +[0-9]+ +detailed'

head -c -5 strong >cut_late
head -c 100 strong >cut_early
expect 0 tally graph cut_late --json
shows '"complete":false'
shows '^tally: cut_late is cut in the packet at byte [0-9]+'
expect 1 tally graph cut_early
shows 'cut_early is cut in the packet at byte [0-9]+, before its first snapshot'
expect 1 tally graph absent
expect 2 tally graph strong --list --base weak
expect 2 tally graph

cat >program.scm <<'END'
(define kept (make-list 1000 0))
(gc)
(display (memory-graph 'background 'json))
(memory-dump "scheme-now" 'light)
END
expect 0 tally-scheme --mem-stats-graph --mem-dump=scheme program.scm
shows '"detail":"background".*"name":"vm/tables","size_bytes":[1-9].*"problems":\[\]'
shows "^Memory graph \(detailed\) after .*, before the VM's teardown"
shows '[0-9] K?i?B +1 +primitives  \(owns tally/internal/vm:tables:primitives\)'
shows 0 '^problem'
expect 0 tally graph scheme
shows ' 1,0[0-9]{2} +pair$'
shows 'KiB +1 +stack  \(owns tally/frames\)'
expect 0 tally graph scheme-now
shows ', light, '

cat >program.lua <<'END'
local tally = require "tally"
cache = string.rep("x", 1 << 20)
for _, name in ipairs { "b", "gone", "cache", "a" } do tally.node(name, 1) end
tally.node("cache", #cache, 1)
tally.node("gone", nil)
assert(tally.graph("light", "json"):find('"name":"vm/lua/cache","size_bytes":1048576,', 1, true))
assert(tally.dump() and not tally.dump("no/such/folder") and not pcall(tally.node, "a", -1))
late = setmetatable({}, { __gc = function() tally.node("late", 1) end })
END
expect 0 tally-lua --mem-dump=lua --mem-dump-interval=1h program.lua
expect 0 tally graph lua
shows '1.00 MiB +1.00 MiB +1 +cache$'
shows ' lua  \(owns tally/manual\)'
shows 2 '1 B +[ab]$'
shows 0 'gone|late|^problem'
expect 0 tally graph lua --list
shows 3 detailed
