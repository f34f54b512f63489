#!/usr/bin/env bash
# Usage: planted_test.sh PROGRAMS_FOLDER COMPILER INCLUDE_FOLDER LINK_COMMAND...
# Traces a native host, and looks for what was planted in it: with its binary in place, stripped, moved and replaced.
exec {BASH_XTRACEFD}>&2
set -euxo pipefail
PATH=$1:$PATH
source=$(dirname "$0")/planted.cpp
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 # The host leaks on purpose.

"$2" -std=c++23 -g -O2 -I "$3" -c "$source" -o host.o
link=("${@:4}")
"${link[0]}" host.o "${link[@]:1}" -Wl,--build-id -o host
line() { sed -n "\|// $1\$|=" "$source"; }
leak() { tally report "$@" --json --by stack --cost leaked | jq -r '.stacks[0].frames | map("\(.function):\(.line)") | join(" ")'; }

# The long gap keeps a busy machine's delays from counting as waste.
./host --mem-trace=clean --mem-trace-sample=0 clean
tally report clean --fail-if 'leaked>0' | grep '^Leaked *nothing$'
tally blocks clean --json --gap 1min | jq -e '.has_accesses and (.growing + .outliving + .waste + .largest == [])'

./host --mem-trace=trace --mem-trace-sample=0
named=$(leak trace)
[[ $named == *"remember"*":$(line leak) planted::serve(bool):$(line caller) main:"* && $named != *tally_* ]]
tally report trace --json | jq -e '.total.leaked_bytes == 20 * 96 and (.sites[0].file | endswith("planted.cpp"))'
tally blocks trace --json >survey
jq -e --argjson line "$(line leak)" '[.growing[] | [.line, .bytes_per_step]] == [[$line, 96]]' survey
for kind in 'early allocation' 'late free' 'long idleness' 'never used'; do
  jq -e --arg kind "$kind" --argjson line "$(line "$kind")" 'any(.waste[]; .kind == $kind and .line == $line)' survey
done

tally symbolize trace -o standalone
mkdir -p "root$work" debug
cp host "root$work/host"
objcopy --only-keep-debug host debug/host.debug
id=$(readelf -n host | sed -n 's/.*Build ID: //p')
mkdir -p "by-id/.build-id/${id:0:2}"
cp debug/host.debug "by-id/.build-id/${id:0:2}/${id:2}.debug"

strip host
[[ $(leak trace) != *serve* ]]
[[ $(leak trace --debug-dir by-id) == "$named" ]]
[[ $(leak trace --debug-dir debug) == "$named" ]]

# The same code under another build id would give the right lines, and must not be asked.
"${link[0]}" host.o "${link[@]:1}" -Wl,--build-id=0x12345678 -o host
[[ $(leak trace 2>warning) != *serve* ]]
grep -F "$work/host has build id 12345678, but the trace has $id" warning

rm host
[[ $(leak trace 2>warning) != *serve* ]]
grep -F "$work/host is missing" warning
[[ $(leak trace --sysroot root) == "$named" ]]
[[ $(leak trace --debug-dir by-id) == "$named" ]]
[[ $(leak standalone 2>warning) == "$named" ]]
test ! -s warning

# Some linkers give no build id unless asked.
"${link[0]}" host.o "${link[@]:1}" -Wl,--build-id=none -o host
./host --mem-trace=trace --mem-trace-sample=0
[[ $(leak trace) == "$named" ]]
touch host
[[ $(leak trace 2>warning) != *serve* ]]
grep -F "$work/host has no build id, and was written after the trace began" warning
[[ $(leak trace --debug-dir "$work") == "$named" ]]
