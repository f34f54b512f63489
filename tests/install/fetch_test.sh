#!/usr/bin/env bash
# Usage: fetch_test.sh SOURCE_FOLDER
# A C and a C++ project fetch Tally with FetchContent. They must get the library, and nothing else may change.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

# The sources as they are now, committed or not, and only those of the library.
export GIT_CONFIG_GLOBAL=/dev/null
git init --quiet --initial-branch=main origin
cp -r "$1"/{CMakeLists.txt,cmake,include,runtime} origin
git -C origin add .
git -C origin -c user.name=test -c user.email= commit --quiet --message 'The library'
url=-DTALLY_URL=file://$work/origin

# Configured, but not built: the library is optimised, and the flags that would break it are undone.
cmake -G Ninja -S consumer -B release "$url" -DLANGUAGES='C;CXX' -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
jq --exit-status '
  def last_of(pattern): [splits(" +") | select(test(pattern))] | last;
  map(.command | select(contains("tally_objects"))) | length > 0 and all(
    [last_of("^-O"), last_of("^-std="), last_of("^-f(no-)?exceptions$"), last_of("^-f(no-)?fast-math$")]
    == ["-O3", "-std=c++23", "-fexceptions", "-fno-fast-math"])' release/compile_commands.json

# The project's own files gain the headers, and no flag.
jq --exit-status '
  map(.command | select(contains("_main.dir"))) | length == 2 and all(
    [splits(" +") | select(startswith("-"))] - ["-O3", "-DNDEBUG", "-std=gnu++20", "-o", "-c"]
    - ["-ffast-math", "-Wpedantic", "-Wconversion", "-Werror", "-fno-exceptions", "-fno-rtti"]
    == ["-isystem"])' release/compile_commands.json

# No setting is changed. New ones are Tally's, FetchContent's, or from the search for the library's dependencies.
test -z "$(comm -23 <(sort release/before.txt) <(sort release/after.txt))"
added=$(comm -13 <(sort release/before.txt) <(sort release/after.txt))
expected='^(tally_|fetchcontent_|__cmake_|git_executable=|find_package_message_)'
diff - <(grep -ivE "$expected" <<<"$added" | cut -d= -f1 | LC_ALL=C sort) <<'END'
CMAKE_HAVE_LIBC_PTHREAD
fmt_DIR
mimalloc_DIR
nlohmann_json_DIR
tsl-robin-map_DIR
END

# With no build type, which is quickest. The second project takes over the first one's objects.
build_and_run build C "$url"
grep -x 'CMAKE_BUILD_TYPE:STRING=' build/CMakeCache.txt
build_and_run build CXX "$url"

cmake --install build --prefix prefix
test ! -e prefix
