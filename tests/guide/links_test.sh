#!/usr/bin/env bash
# Usage: links_test.sh SOURCE_FOLDER
# Every relative link of the manual must lead to a file, and to one of its headings if it names one. The README must
# link to every page, and some page to every embedding example.
set -euo pipefail
cd "$1"

html() { cmark-gfm --extension table "$1"; }

relative_links() { html "$1" | grep -oP '<(a href|img src)="\K(?![a-z]+:)[^"]+' || true; }

# GitHub's: lower case, no punctuation, and hyphens for spaces.
anchors() { html "$1" | sed -nE '/^<h[1-6]>/ { s/<[^>]*>|&[a-z]+;//g; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p }'; }

faults() {
  local page link file
  local -A linked=() indexed=()
  for page in *.md docs/*.md; do
    for link in $(relative_links "$page"); do
      file=$page
      [[ $link == '#'* ]] || file=$(realpath -ms --relative-to=. "$(dirname "$page")/${link%%#*}")
      linked[$file]=1
      [[ $page != README.md ]] || indexed[$file]=1
      if [[ ! -e $file ]]; then
        echo "$page: no such file: $link"
      elif [[ $link == *'#'* ]] && ! grep -qxF -- "${link#*#}" <(anchors "$file"); then
        echo "$page: no such heading: $link"
      fi
    done
  done
  for file in docs/*.md; do [[ -v indexed[$file] ]] || echo "README.md does not link to $file"; done
  for file in examples/embedding/*; do [[ -v linked[$file] ]] || echo "no page links to $file"; done
}

found=$(faults)
echo "$found"
[[ -z $found ]]
