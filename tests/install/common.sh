# Sourced by the tests of this folder. They work in a scratch folder, with a copy of the user's project.
# shellcheck shell=bash

set -euxo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "${BASH_SOURCE[0]}")/consumer" "$work"
cd "$work"

# The programs need no help from these, unless a test says so.
unset LD_LIBRARY_PATH TALLY_OPTIONS

# needed FILE: the sonames that it is linked with.
needed() { objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }'; }

# run_programs FOLDER: runs each of Tally's, with the parts that it has built in or loads.
run_programs() {
  echo '(display (apply * (map abs (list 6 -7))))' >answer.scm
  test "$("$1/tally-scheme" answer.scm)" = 42
  test "$("$1/tally-lua" -e 'print(6 * 7)')" = 42
  "$1/tally-lua" --mem-trace=trace --mem-trace-sample=0 -e 'kept = ("x"):rep(1000000)'
  "$1/tally" report trace | grep '^Leaked  *9.. KiB'
  "$1/tally" export trace -o report.html
  grep -q 'Chart\.js v' report.html
}

# build_and_run FOLDER LANGUAGE [CMAKE_ARGUMENT...]: the user's project, with each of Tally's targets.
build_and_run() {
  cmake -G Ninja -S consumer -B "$1" -DLANGUAGES="$2" "${@:3}"
  cmake --build "$1"
  local library
  for library in tally tally_static tally_shared; do "$1/$2_with_$library"; done
  test -z "$(needed "$1/$2_with_tally_static" | sed -n /libtally/p)"
  needed "$1/$2_with_tally_shared" | grep libtally
}
