#!/usr/bin/env bash
# Usage: luacheck_test.sh TALLY_LUA
# A real program prints the same under tally-lua as under lua5.4, and ends with the books agreeing with Lua's count.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Debian installs luacheck for Lua 5.1 only, but it runs on any version.
export LUA_PATH=';;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua'
luacheck=(/usr/bin/luacheck --no-config --no-color --codes /usr/share/lua/5.1/pl)
check_at_exit='
  local stats, exit = require("tally").stats, os.exit
  function os.exit(status)
    local count = collectgarbage("count") * 1024
    io.stderr:write(stats().spaces.manual.footprint_bytes == count and "exact" or "the counts differ")
    exit(status)
  end'

lua5.4 "${luacheck[@]}" >expected || echo "status $?" >>expected
"$1" -e "$check_at_exit" "${luacheck[@]}" >actual 2>verdict || echo "status $?" >>actual
grep -E '^Total: [0-9]+ warnings / 0 errors in [0-9]{2} files' expected
diff -u expected actual
diff - verdict < <(printf exact)
