# Sourced by scripts/bench. A generated block of a Markdown page lies between <!-- begin NAME --> and <!-- end NAME -->.
# shellcheck shell=bash

# block_names PAGE
block_names() { sed -n 's/^<!-- begin \(.*\) -->$/\1/p' "$1"; }

# replace_block PAGE NAME COMMAND...: shows the command's output, and puts it in the block if the command succeeds.
replace_block() {
  local page=$1 begin="<!-- begin $2 -->" end="<!-- end $2 -->" text status=0
  if [[ $(grep -xF -e "$begin" -e "$end" "$page") != "$begin"$'\n'"$end" ]]; then
    echo "$page needs one line '$begin', and then one line '$end'." >&2
    return 1
  fi
  text=$("${@:3}") || status=$?
  printf '%s\n\n' "$text"
  ((status == 0)) || return "$status"
  {
    sed "/^$begin\$/q" "$page" && printf '\n%s\n\n' "$text" && sed -n "/^$end\$/,\$p" "$page"
  } >"$page.new" && mv "$page.new" "$page"
}
