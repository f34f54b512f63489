#!/usr/bin/env bash
# Usage: files_test.sh PROGRAMS_FOLDER
# Files as other programs really write them, and as a shell really hands them over.
set -euxo pipefail
PATH=$1:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# fails STATUS PATTERN COMMAND...
fails() {
  local status=0
  "${@:3}" >/dev/null 2>stderr || status=$?
  test "$status" = "$1" && grep -- "$2" stderr
}

# A path that is a standard stream under another name keeps what is there, and what the program prints.
for name in /dev/fd/1 log; do
  echo earlier >log
  tally-lua --mem-stats=json --mem-stats-file=$name -e 'print "printed"' >>log
  test "$(cut -c1-7 log | xargs -d '\n')" = 'earlier printed {"forma'
done
tally-lua --mem-trace=t -e 'print "not for the trace"' >&-
tally report t --json | jq -e .complete
fails 1 'min is above' tally-lua --mem-trace=t --mem-trace-min=2K --mem-trace-max=1K -v

# Heaptrack copies a command line with its newlines. Both of zstd's commands pack files.
heaptrack -o recording lua5.4 -e $'x = 1\nprint(x)\n\nz = 2' >/dev/null
zstd -dc recording.zst >plain
allocations=$(heaptrack_print recording.zst 2>/dev/null | awk '/^calls to allocation/ { print $5 }')
pzstd -q plain -o parallel
for file in recording.zst parallel; do
  tally report $file --json | jq -e ".total.allocations == $allocations and (.command_line | endswith(\"(x)\\n\\nz = 2\"))"
done
tally export plain -o packed.heaptrack.zst
zstd -l packed.heaptrack.zst | grep XXH64

# A budget on leaks does not pass for want of a collection.
echo '(define kept (make-vector 10000 0)) (trace-flush) (read)' >p.scm
mkfifo input
tally-scheme --mem-trace=cut --mem-trace-sample=0 p.scm <>input &
until tally report cut --json 2>/dev/null | jq -e '.total.uncollected_bytes > 80000'; do sleep 0.05; done
kill -9 $!
fails 1 'cannot be judged: no full collection' tally report cut --fail-if 'leaked>50K' --space humongous
tally report cut --fail-if 'leaked>1M' --space humongous
tally report cut --fail-if 'leaked>50K' --fail-if 'uncollected>1M' --space humongous

# Nor for want of a sample.
tally-lua --mem-trace=t --mem-trace-seed=1 -e 'Kept = {}'
fails 0 'samples can miss that much' tally report t --fail-if 'leaked>1M'
test -z "$(tally report t --fail-if 'leaked>2M' 2>&1 >/dev/null)"

# Scheme source whose lines end in a lone CR.
printf '1\r\n2\r(car "a\rb")\r' >p.scm
fails 1 '^p.scm:3:.* "a\\nb"' tally-scheme p.scm

# A rule with no-break spaces.
tally-lua --mem-trace=t --mem-trace-sample=0 -e 'Kept = ("k"):rep(9000)'
printf 'leak:\xc2\xa0main\xc2\xa0chunk\xc2\xa0# copied\n' >rules
fails 3 'over budget' tally report t --fail-if 'leaked>0'
tally report t --fail-if 'leaked>0' --suppressions rules
