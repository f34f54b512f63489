#!/usr/bin/env bash
# Usage: deb_test.sh BUILD_FOLDER VERSION
# Makes the Debian package and unpacks it in a scratch root. Its control data must cover what its binaries need.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

(umask 077 && cpack --config "$1/CPackConfig.cmake" -B "$work" -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd)
package=tally_$2_$(dpkg --print-architecture).deb
dpkg-deb --raw-extract "$package" root
(cd root && md5sum --quiet --check DEBIAN/md5sums)
dpkg-deb --contents "$package" >contents
test -z "$(sed -E '\#^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./usr/#d' contents)"
grep ldconfig root/DEBIAN/triggers
grep "^libtally ${2%.*} tally " root/DEBIAN/shlibs

# Any soname in a binary counts, whether it is linked or given to dlopen. Each package that has one is in Depends,
# and no other is.
sonames=$(strings --data root/usr/bin/* "$(find root -name "libtally.so.$2")" |
  grep -xE 'lib[[:alnum:]_+-]+\.so(\.[0-9]+)+' | grep -v libtally | sort -u)
grep libmimalloc <<<"$sonames"
owners=$(for soname in $sonames; do echo "*/$(gcc -print-multiarch)/$soname"; done | xargs dpkg-query --search)
depends=$(dpkg-deb --field "$package" Depends)
diff <(cut -d: -f1 <<<"$owners" | sort -u) <(tr , '\n' <<<"$depends" | awk '{ print $1 }' | sort -u)
dpkg-checkbuilddeps -I -d "$depends" /dev/null

# The compiler's C++ runtime may be newer than any that Depends can name.
for program in root/usr/bin/*; do test -z "$(needed "$program" | sed -n /libstdc++/p)"; done

run_programs root/usr/bin
build_and_run c C -DCMAKE_PREFIX_PATH="$work/root/usr"
build_and_run cpp CXX -DCMAKE_PREFIX_PATH="$work/root/usr"
