#!/usr/bin/env bash
# Usage: survey_test.sh TALLY_BENCH
set -euxo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" survey -w queue --scale 0.01 --least-live 0.5 --runs 1 --chart "$work/chart.svg" >"$work/table"
# The mean of one workload is that workload.
test "$(sed -n 's/^queue *0.5 *//p' "$work/table")" = "$(sed -n 's/^geometric mean, all *//p' "$work/table")"
grep -E '^queue +0.5( +[0-9.]+x){6}$' "$work/table"
test "$(grep -o '<circle' "$work/chart.svg" | wc -l)" = 8
