#!/usr/bin/env bash
# Usage: hosts_test.sh PROGRAMS_FOLDER
# A leak in a Scheme and in a Lua program is found at its line in every kind of trace, and their garbage is not.
set -euxo pipefail
PATH=$1:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cat >p.scm <<'END'
(define kept '())
(define (serve keeps?)
  (let ((garbage (make-vector 500 0))
        (entry (make-vector 250 0)))
    (if keeps? (set! kept (cons entry kept)))
    (vector-length garbage)))
(do ((request 0 (+ request 1))) ((= request 2000))
  (trace-step "request")
  (serve (pair? (cdr (command-line)))))
END
cat >p.lua <<'END'
local tally, kept = require "tally", {}
local function serve(request)
  local garbage = ("g"):rep(4000)
  local entry = ("e"):rep(2000)
  if arg[1] then kept[request] = entry end
end
for request = 1, 2000 do
  tally.step("request")
  serve(request)
end
if arg[2] == "killed" then tally.trace_flush() io.popen("kill -9 $PPID"):close() end
END

for run in 'tally-scheme p.scm' 'tally-lua p.lua'; do
  read -r vm program <<<"$run"
  for mode in '--mem-trace-sample=0 --mem-trace-totals=5ms' '--mem-trace-sample=8K --mem-trace-seed=1' --mem-trace-sample=0; do
    TALLY_OPTIONS=$mode "$vm" --mem-trace=leaky "$program" leak
    tally report leaky --json | jq -e '.complete and .sorted_by == "leaked_bytes" and .sites[0].line == 4
      and (.sites[0].leaked_bytes | . > 3.3e6 and . < 4.9e6) and all(.sites[1:][]; .leaked_bytes < 1e5)'
  done
  tally blocks leaky --json | jq -e '.growing[0].line == 4 and .outliving[0].line == 4 and all(.growing[]; .line != 3)'

  # What the clean run keeps is the VM's: its code and its modules.
  "$vm" --mem-trace=clean --mem-trace-sample=0 "$program"
  tally report clean --fail-if 'leaked>8K' >/dev/null
  tally blocks clean --json | jq -e '.growing == []'
  tally diff clean leaky --json | jq -e '.sites[0].line == 4'
done

# A VM that is killed has no last collection.
tally-lua --mem-trace=leaky --mem-trace-sample=0 p.lua leak killed || test $? = 137
tally report leaky --json | jq -e '.sorted_by == "peak_bytes" and .sites[0].line == 4'
tally blocks leaky --json | jq -e '[.growing[].line] == [4]'
