#!/usr/bin/env bash
# Usage: install_test.sh SOURCE_FOLDER BUILD_FOLDER LIBDIR
# Installs a build, moves the result, and uses it in each way that a C or C++ program can.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
prefix=$work/prefix
libdir=$prefix/$3

cmake --install "$2" --prefix "$work/staged"
mv staged "$prefix"
test ! -e "$prefix/bin/tally-bench"
run_programs "$prefix/bin"

# Nothing that is loaded or read names the source tree or the build.
strings --data "$prefix"/bin/* "$libdir"/libtally.so "$libdir"/cmake/Tally/* "$libdir"/pkgconfig/* >text
test -z "$(grep -E "(^|[^[:alnum:]_.-])($1|$2)/" text)"

# The shared library exports just what the headers declare, and needs only the C and C++ runtimes.
gcc -fsyntax-only -aux-info prototypes -I "$prefix/include" -x c "$prefix/include/tally/tally.h"
functions=$(grep -oP '/tally/\w+\.h:\S+ \*/ extern [^(]*\b\K\w+(?= \()' prototypes)
variables=$(grep -ohP '^TALLY_API [^(]*\b\K\w+(?=\[[^(]*$)' "$prefix"/include/tally/*.h)
nm --dynamic --defined-only --format=just-symbols "$libdir/libtally.so" | sort >exported
sort -u <<<"$functions"$'\n'"$variables" | diff - exported
soname=$(objdump -p "$libdir/libtally.so" | awk '$1 == "SONAME" { print $2 }')
[[ $soname == libtally.so.[0-9]* && -e $libdir/$soname ]]
test -z "$(needed "$libdir/libtally.so" | sed -E '/lib(c|m|gcc_s|stdc\+\+)\.so|ld-linux/d')"

build_and_run c C -DCMAKE_PREFIX_PATH="$prefix"
c/embeds_lua
readelf --dynamic c/libplugin.so | grep NODELETE
build_and_run cpp CXX -DCMAKE_PREFIX_PATH="$prefix"

export PKG_CONFIG_PATH=$libdir/pkgconfig
read -ra compile <<<"$(pkg-config --cflags tally)"
read -ra shared <<<"$(pkg-config --libs tally) -Wl,-rpath,$(pkg-config --variable=libdir tally)"
read -ra static <<<"$(pkg-config --static --libs tally)"
gcc -fPIC -c consumer/main.c -o gcc.o "${compile[@]}"
g++ -std=c++20 -c consumer/main.cpp -o g++.o "${compile[@]}"
for compiler in gcc g++; do
  "$compiler" "$compiler.o" -o shared "${shared[@]}"
  "$compiler" "$compiler.o" -o static "${static[@]/-ltally/-l:libtally.a}"
  "$compiler" "$compiler.o" -o all_static -static "${static[@]}"
  needed shared | grep -x "$soname"
  test -z "$(needed static | sed -n /libtally/p)"
  for program in shared static all_static; do "./$program"; done
done
gcc -shared gcc.o -o plugin.so "${static[@]/-ltally/-l:libtally.a}"
readelf --dynamic plugin.so | grep NODELETE

# C and C++ hosts keep their own allocator, with either library.
for compiler in gcc g++; do
  "$compiler" -O2 -I "$prefix/include" -c consumer/own_malloc.c -o host.o
  for library in libtally.a libtally.so; do
    "$compiler" host.o "$libdir/$library" -lstdc++ -lm -o host
    LD_LIBRARY_PATH=$libdir ./host
  done
done
