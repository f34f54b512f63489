#!/usr/bin/env bash
# Installs a build, moves the result, and uses it in each way that a C program can.
set -euxo pipefail
build=$1
consumer=$(dirname "$0")/consumer
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/prefix
libdir=$prefix/$2

cmake --install "$build" --prefix "$work/staged"
mv "$work/staged" "$prefix"
test -f "$prefix/include/tally/tally.hpp"
test ! -e "$prefix/bin/tally-bench"
echo '(display (* 6 7))' >"$work/answer.scm"
test "$("$prefix/bin/tally-scheme" "$work/answer.scm")" = 42
test "$("$prefix/bin/tally-lua" -e 'print(6 * 7)')" = 42
"$prefix/bin/tally-lua" --mem-trace="$work/trace" --mem-trace-sample=0 -e 'kept = ("x"):rep(1000000)'
"$prefix/bin/tally" report "$work/trace" | grep '^Leaked  *9.. KiB'

# The shared library exports only its API, and needs only the C and C++ runtimes.
symbols=$(nm --dynamic --defined-only --format=just-symbols "$libdir/libtally.so")
test -z "$(sed '/^tally_/d' <<<"$symbols")"
headers=$(objdump -p "$libdir/libtally.so")
grep -E 'SONAME +libtally\.so\.[0-9]' <<<"$headers"
test -z "$(sed -E '/NEEDED/!d; /lib(c|m|gcc_s|stdc\+\+)\.so|ld-linux/d' <<<"$headers")"

cmake -G Ninja -S "$consumer" -B "$work/cmake" -DCMAKE_PREFIX_PATH="$prefix"
cmake --build "$work/cmake"
for program in with_tally with_tally_static with_tally_shared embeds_lua; do "$work/cmake/$program"; done
readelf --dynamic "$work/cmake/libplugin.so" | grep NODELETE

export PKG_CONFIG_PATH=$libdir/pkgconfig
read -ra flags <<<"$(pkg-config --cflags --libs tally)"
gcc "$consumer/main.c" -o "$work/shared" "${flags[@]}"
LD_LIBRARY_PATH=$libdir "$work/shared"

read -ra flags <<<"$(pkg-config --static --cflags --libs tally)"
gcc -static "$consumer/main.c" -o "$work/static" "${flags[@]}"
"$work/static"
gcc -shared -fPIC "$consumer/main.c" -o "$work/plugin.so" "${flags[@]/-ltally/-l:libtally.a}"
readelf --dynamic "$work/plugin.so" | grep NODELETE

# C and C++ hosts keep their own allocator, with either library.
for compiler in gcc g++; do
  "$compiler" -O2 -I "$prefix/include" -c "$consumer/own_malloc.c" -o "$work/host.o"
  for library in libtally.a libtally.so; do
    "$compiler" "$work/host.o" "$libdir/$library" -lstdc++ -lm -o "$work/host"
    LD_LIBRARY_PATH=$libdir "$work/host"
  done
done
