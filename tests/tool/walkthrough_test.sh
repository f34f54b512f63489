#!/usr/bin/env bash
# Usage: walkthrough_test.sh PROGRAMS_FOLDER PAGE EXAMPLE
# Runs the commands of the page, beside a copy of the example. Each must print the lines that the page shows, in that
# order: with the same words and source lines, and whatever amounts.
set -euo pipefail
PATH=$1:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$3" "$work"
cd "$work"

shape() {
  sed -E 's/(lua:|status=)([0-9]+)/\1@\2@/g; s/[-+~]*[0-9]+([.,][0-9]+)*( ([KMG]i)?B| [mun]?s)?([^@0-9]|$)/N\4/g; s/0x[0-9a-fN]+/N/g
    s/^Over time.*//; s/ +/ /g'
}

awk '/^```/ { is_console = $0 == "```console"; next }
  is_console && /^\$ / { print substr($0, 3) >sprintf("%02d.command", ++count); printf "" >sprintf("%02d.shown", count); next }
  is_console && $0 != "..." { print >sprintf("%02d.shown", count) }' "$2"

for command in *.command; do
  cat "$command"
  bash -o pipefail "$command" 2>&1 | tee printed
  if diff --minimal <(shape <"${command%.*}.shown") <(shape <printed) >difference || ! grep '^<' difference; then continue; fi
  echo 'The page shows those lines, and the command does not print them.'
  exit 1
done
