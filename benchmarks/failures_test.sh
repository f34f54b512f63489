#!/usr/bin/env bash
# Checks that tally-bench fails, and says why, when a run fails or its arguments are wrong.
set -euo pipefail
bench=$1

expect() {
  local wanted_status=$1 wanted_text=$2 status=0 output
  shift 2
  output=$("$bench" "$@" 2>&1) || status=$?
  if [[ $status != "$wanted_status" || $output != *"$wanted_text"* ]]; then
    printf 'tally-bench %s: wanted status %s and "%s", got %s:\n%s\n' \
      "$*" "$wanted_status" "$wanted_text" "$status" "$output" >&2
    exit 1
  fi
}

TALLY_OPTIONS=--mem-limit=2M expect 1 'lru on tally failed' compare -w lru -r tally,glibc --scale 0.05 --runs 1
for command in boehm survey growth pauses; do
  TALLY_OPTIONS=--mem-limit=2M expect 1 'lru on tally failed' $command -w lru --scale 0.01 --runs 1
done
TALLY_OPTIONS=--gc-nonsense expect 1 'gc-nonsense' run lru tally
expect 2 'no-such-workload' compare -w no-such-workload
expect 2 'no-such-rival' run lru no-such-rival
expect 2 '--scale' compare --scale 0
