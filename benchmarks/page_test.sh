#!/usr/bin/env bash
set -euxo pipefail
# shellcheck source=benchmarks/page.sh
source "$(dirname "$0")/page.sh"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

page_with() {
  printf '%s\n' Before '<!-- begin lua -->' '' "$@" '' '<!-- end lua -->' \
    '<!-- begin lua-tracing -->' Other '<!-- end lua-tracing -->' After
}
fail_halfway() { echo '| half |' && false; }

page_with Old >"$work/page"
replace_block "$work/page" lua printf '%s\n' '| a & \1 |' '| 5% |'
page_with '| a & \1 |' '| 5% |' | tee "$work/expected" | diff - "$work/page"

replace_block "$work/page" lua fail_halfway && exit 1
replace_block "$work/page" missing echo New && exit 1
diff "$work/expected" "$work/page"

# With no end to the block, the rest of the page would be lost.
sed -i '/end lua -->/d' "$work/page" "$work/expected"
replace_block "$work/page" lua echo New && exit 1
diff "$work/expected" "$work/page"
