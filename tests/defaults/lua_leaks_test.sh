#!/usr/bin/env bash
# Usage: lua_leaks_test.sh PROGRAMS_FOLDER
# A Lua script's leaks are what its variables hold at its end, however it ends, and nothing else.
set -euxo pipefail
PATH=$1:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export TALLY_OPTIONS='--mem-trace=t --mem-trace-sample=0'

# One string of 100,000 bytes, at this line. No other site has as much as 2 KiB.
has_the_leak() {
  tally report t --json | jq -e --argjson line "$1" '.complete and .total.uncollected_bytes == 0
    and [.sites[] | select(.leaked_bytes > 2048) | [.line, (.leaked_bytes / 1000 | floor)]] == [[$line, 100]]'
}

body='local kept = ("k"):rep(100000) do local a, b, gone = 1, 2, ("g"):rep(50000) end'
for ending in '' 'return' 'return print()' 'if kept then return end kept = nil' 'error("x")' 'os.exit(0)' \
  'os.exit(0, true)' 'coroutine.wrap(os.exit)()' 'pcall(error) pcall(os.exit, {})'; do
  printf '\xef\xbb\xbf#!/usr/bin/env tally-lua\n%s %s' "$body" "$ending" >p.lua
  tally-lua p.lua || test "$ending" = 'error("x")'
  has_the_leak 2
done
tally-lua -e "$body" && has_the_leak 1
tally-lua <<<"$body" && has_the_leak 1
echo "require('tally').trace_start('t', {sample = 0}) $body" >p.lua
TALLY_OPTIONS='' tally-lua p.lua && has_the_leak 1

# Lua's stack, its frames and its table of strings have grown, and are no leak.
cat >p.lua <<'END'
local function depth(n) return n > 0 and 1 + depth(n - 1) or 0 end
depth(150)
local names = {}
for number = 1, 5000 do names[number] = "name" .. number end
names, depth = nil
END
for totals in '' --mem-trace-totals; do
  tally-lua $totals p.lua
  tally report t --json | jq -e '.total.leaked_bytes == 0 and .total.uncollected_bytes == 0'
done

# The script itself runs as it would untraced.
same_as_stock() { test "$(tally-lua p.lua a 2>&1 | sed 's/^[^ ]*lua: //')" = "$(lua5.4 p.lua a 2>&1 | sed 's/^lua5.4: //')"; }
for script in 'X = ... print(_ENV == _G, X, arg[1])' 'local x = = 1' $'\nerror("x")' \
  "local $(seq -s, -f 'v%g' 200) = 7 print(v1)" \
  'local c <close> = setmetatable({}, {__close = function() print "closed" end})'; do
  echo "$script" >p.lua
  same_as_stock
done
lua5.4 -e 'io.write("#!\n", string.dump(load "print(...)"))' >p.lua
same_as_stock

# A late owner does not hide a leak from a trace of totals.
tally-lua --mem-trace-totals -e 'local kept = ("k"):rep(100000) require("tally").set_owner(kept, "late")'
has_the_leak 1
