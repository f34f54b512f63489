#!/usr/bin/env bash
# Usage: same_as_stock_test.sh TALLY_LUA
# Runs each case under lua5.4 and under tally-lua, and compares standard output, standard error and the exit status.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/stock" "$work/tally"
ln -s "$(command -v lua5.4)" "$work/stock/lua"
ln -s "$1" "$work/tally/lua"
cd "$work"
unset "${!LUA_@}" TALLY_OPTIONS
export INPUTRC=/dev/null TERM=dumb

echo 'for i = -9, #arg do if arg[i] then print(i, arg[i]) end end print(select("#", ...), ...)' >args.lua
echo 'print("loading", ...) return {answer = 42}' >module.lua
echo 'local function fail() error("broken") end fail()' >fails.lua
echo 'print("a file named -")' >./-
printf '\xef\xbb\xbf#!/usr/bin/lua\r\n\r\nprint(debug.getinfo(1).currentline)  \r\n' >saved_on_windows.lua
lua5.4 -e 'io.write(string.dump(load("print(1 + 1)")))' >compiled.luac

failures=0
input=''

# Leaves out the list of options, which is in each program's own words, and the exact depth of a stack overflow.
outcome() {
  local side=$1 status=0
  shift
  printf '%b' "$input" >stdin
  PATH=$work/$side:$PATH lua "$@" <stdin >stdout 2>stderr || status=$?
  cat stdout
  echo "-- status $status"
  sed '/^usage: /,$d; s/skipping [0-9]* levels//' stderr
}

same() {
  outcome stock "$@" >expected
  outcome tally "$@" >actual
  if ! diff -u expected actual; then
    echo "FAILED: lua $* with input '$input'"
    failures=$((failures + 1))
  fi
}

# Options.
same -v
same -v -e 'print(1)' '-eprint(2)' args.lua a 'b c' '' -e --mem-stats
same -e 'for i = 0, #arg do print(arg[i]) end'
same -l module -lm=module -e 'print(module.answer, m.answer)'
same -l missing -e 'print("not reached")'
same -- args.lua -v
same -- -
same -e 'arg[1], arg[2] = "changed", "added"' args.lua original
same -e 'arg = nil' args.lua
for mistake in -x -vv -ix -Ex -Wx --x --- -e -l; do same "$mistake"; done
same -e -v
same -e 'print("not reached")' -x
same -e 'print(collectgarbage("incremental"), collectgarbage("isrunning"))'

# Scripts and their errors.
for script in fails.lua missing.lua . '' saved_on_windows.lua compiled.luac; do same "$script"; done
for value in '{}' nil 42 'setmetatable({}, {__tostring = function() return "custom" end})' \
  'setmetatable({}, {__tostring = function() return 1 end})'; do
  same -e "error($value)"
done
same -e 'x ='
same -e 'local function f() return 1 + f() end f()'
for status in '' true false 7 '3, true'; do
  same -e "kept = setmetatable({}, {__gc = function() print('finalized') end}) io.write('unflushed') os.exit($status)"
done
same -e 'kept = setmetatable({}, {__gc = function() print("finalized") end}) error("x")'
# shellcheck disable=SC2016 # The child shell expands it, to the interpreter.
same -e 'local function spin() io.popen("sleep 0.1; kill -INT $PPID") while true do os.time() end end
  -- The loop calls the C library because TSan holds a signal back until then.
  print(select(2, pcall(spin)):match("interrupted!"))'

# Warnings.
same -e 'warn("hidden")' -W -e 'warn("one ", "two") warn("@unknown") warn("@a", "@off") warn("@off") warn("hidden")'
same -e 'warn("a", "@on") warn("b")'
same -W -e 'kept = setmetatable({}, {__gc = function() error("at close") end})'

# The environment, and a C module.
LUA_INIT='print("init", arg[0])' same args.lua
LUA_INIT='print("general")' LUA_INIT_5_4='print("specific")' same -v
LUA_INIT=@module.lua same -e 'print(1)'
LUA_INIT='error("in init")' same args.lua
LUA_INIT_5_4='x =' same args.lua
LUA_INIT=@missing.lua same args.lua
LUA_INIT='print("init")' LUA_PATH='/nowhere/?.lua' same -E -e 'print(package.path, package.cpath)'
LUA_PATH='/nowhere/?.lua;;' same -e 'print(package.path)'
test "$("$1" -l lfs -e 'print(lfs.attributes(".", "mode"))')" = directory

# Standard input.
for input in 'print(#arg, ...)' 'error("from stdin")' 'x ='; do
  same
  same --
  same - a b
  same -W -l module
  same -v
  same -e 'print(io.read("a"))'
done

# The prompt.
for input in '1 + 1\n=2, nil\nx = 3\n\nx\nreturn\n' 'for i = 1, 2 do\nprint(i)\nend\ns = [[a\nb]]\ns' \
  'error("x")\nerror({})\nx = = 1\nlocal y = 1\ny\n1 +\n2\n' '_PROMPT = 5\n_PROMPT2 = "more? "\nif x then\nend\n' \
  'print = nil\n1\n' 'os.exit(4)\n' '"100%d" -- comment\n'; do
  same -i
done
input='arg[1]\n'
same -i args.lua a
same -i fails.lua
# lua5.4 loses this message.
echo 'f(' | "$1" -i 2>&1 | grep 'unexpected symbol near <eof>' >/dev/null

# A terminal brings the prompt without -i.
for side in stock tally; do
  printf '6 * 7\nos.exit(5)\n' >stdin
  status=0
  PATH=$work/$side:$PATH script --quiet --return --command lua /dev/null <stdin >stdout || status=$?
  test "$status" = 5
  grep -q '^Lua 5\.4' stdout
  grep -q '^42' stdout
done

test "$failures" = 0
