#!/usr/bin/env bash
# Usage: flags_test.sh TALLY_LUA
# What tally-lua adds to lua5.4's command line.
set -euxo pipefail
lua=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# fails STATUS PATTERN COMMAND...
fails() {
  local status=0
  "${@:3}" 2>stderr || status=$?
  test "$status" = "$1"
  grep -- "$2" stderr
}

# The flags stand anywhere before the script, and `arg` leaves them out.
echo 'print(require("tally").stats().limit_bytes, arg[-1], ...)' >limit.lua
test "$("$lua" --mem-limit=9M -W --mem-limit=2M limit.lua --mem-limit=1M)" = $'2097152\t-W\t--mem-limit=1M'
test "$(TALLY_OPTIONS=--mem-limit=3M "$lua" -E limit.lua)" = $'3145728\t-E'
"$lua" --help >usage
grep -- --mem-limit usage

# The report comes out however the script ends, and is all that does.
for ending in '' 'os.exit(0)' 'os.exit(0, true)'; do
  "$lua" --mem-stats -e "$ending" 2>report
  grep -E '^ +table +56 B' report
  "$lua" --mem-stats=json -e "$ending" 2>report
  test "$(wc -l <report)" = 1
done
fails 1 '^Tally memory report' "$lua" --mem-stats -e 'error("x")'

fails 1 ': not enough memory$' "$lua" --mem-limit=1M -e 'while true do list = {list} end'
fails 2 "bad value 'lots' for --mem-limit" "$lua" --mem-limit=lots -v
fails 2 'mem-limt' env TALLY_OPTIONS=--mem-limt=1M "$lua" -v
fails 1 'cannot write' "$lua" --mem-stats-file=missing/report -e 'os.exit(0)'

# A mimalloc that does not load is an error with its cause.
mkdir broken
touch broken/libmimalloc.so.{2,3}
fails 1 'needs mimalloc, which did not load: .*broken' env LD_LIBRARY_PATH="$work/broken" "$lua" -v
