# Sourced by the other scripts. It moves to the top of the source tree.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root=()
((EUID == 0)) || as_root=(sudo)

update_package_lists() {
  "${as_root[@]}" apt-get update -qq >&2
}

# install_packages GROUP...: installs what is missing from those groups of packages.txt.
install_packages() {
  local group package missing=()
  while read -r group package _; do
    [[ " $* " == *" $group "* ]] || continue
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done <scripts/packages.txt
  ((${#missing[@]} > 0)) || return 0

  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so these must be installed already: ${missing[*]}" >&2
    return 0
  fi
  echo "Installing ${missing[*]}" >&2
  update_package_lists
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# Installs what package-lock.json lists, unless that is done.
install_node_packages() {
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --engine-strict --ignore-scripts --no-audit --no-fund >&2
}

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  cmake --log-level=WARNING --preset "$@" >/dev/null
}

# build PRESET [CMAKE_ARGUMENT...]
build() {
  cmake --build --parallel "$(nproc)" --preset "$@" >&2
}
