#!/usr/bin/env bash
# Usage: means_test.sh TALLY_BENCH
# Works out both geometric means again from the speeds in the rows, which are rounded to hundredths.
set -euo pipefail

"$1" boehm --scale 0.005 --runs 1 --markdown | awk -F ' *[|] *' '
  function check(count) {
    low = high = 0
    for (i = 1; i <= count; i++) { low += log(speeds[i] > 0 ? speeds[i] - 0.005 : 1e-300); high += log(speeds[i] + 0.005) }
    if (exp(low / count) - 0.005 <= $5 + 0 && $5 + 0 <= exp(high / count) + 0.005) right++
  }
  { print }
  $2 ~ / MB[)]$/ { speeds[++rows] = $5 + 0 }
  $2 ~ /main nine$/ { check(9) }
  $2 ~ /all$/ { check(12) }
  END { exit !(rows == 12 && right == 2) }'
