#!/usr/bin/env bash
# Usage: limits_test.sh PROGRAMS_FOLDER
# Input past each stated limit is refused by name, within 1 GiB of address space and 10 s of CPU time. Most of it is
# endless, so a parser that read on would never stop.
set -eu
PATH=$1:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# refused MESSAGE COMMAND...
refused() {
  local status=0
  (ulimit -v $((1 << 20)) -t 10 && exec "${@:2}") >/dev/null 2>error || status=$?
  ((status == 1 || status == 2)) && grep -qF -- "$1" error && return
  echo "${*:2:2}: expected '$1', but got status $status and: $(head -c 300 error)"
  return 1
}
endless() { yes -- "$1" | tr -d '\n'; }
repeated() { endless "$1" | head -c "$2"; }
forever() { while cat "$1"; do :; done; }

refused 'longer than 4096 bytes' tally-scheme "--mem-trace=$(repeated x 4097)" p.scm
TALLY_OPTIONS=$(repeated '--gc-log ' 65537) refused 'longer than 65536 bytes' tally-lua -v

heaptrack() { echo 'v 10400 3' && "$@"; }
deep_stack() { echo 'i 1 0' && seq 0 9000 | xargs printf 't 1 %x\n'; }
{ printf 's 100000 ' && repeated x $((1 << 20)) && echo; } >long_name
heaptrack endless x | refused 'longer than 16 MiB' tally report -
heaptrack forever long_name | refused 'more than 256 MiB' tally report -
heaptrack deep_stack | refused 'more than 8192 frames' tally report -
heaptrack yes 'i 1 0' | refused 'out of memory' tally report -
heaptrack echo | zstd --long=28 | refused 'too much memory' tally report -

yes 'leak:f' | refused 'longer than 1 MiB' tally report absent --suppressions -
endless x | refused 'longer than 1 MiB' tally report absent --suppressions -

word() { printf '%b' "$(printf '\\x%02x' $(($1 & 255)) $(($1 >> 8 & 255)) $(($1 >> 16 & 255)) $(($1 >> 24 & 255)))"; }
chunk_header() { word "$1" && word "$2" && word $((~($1 + ($2 << 16 | $2 >> 16)))); }
chunk() { cat >raw && zstd -qf raw && chunk_header "$(wc -c <raw.zst)" "$(wc -c <raw)" && cat raw.zst; }
trace() { printf '\x89TALLY\r\n' && word 1 && "$@"; }
{ printf '\x42\x83\x80\x40\x80\x80\x40' && repeated x $((1 << 20)); } | chunk >long_name
{ printf '\x42\x84\x80\x40\x81\x80\x40' && repeated x $((1 << 20 | 1)); } | chunk >longer_name
repeated $'\x46\x01\x01' 15000 | chunk >deep_stack
{ printf '\x47\x00\x20\x02' && yes ' ' | head -c 9000000 | tr '\n' '\0'; } | chunk >many_blocks
trace chunk_header 10 $((1 << 30)) | refused 'over the limit of 16 MiB' tally report -
trace cat longer_name | refused 'the length of a text 1048577' tally report -
trace forever long_name | refused 'more than 256 MiB' tally report -
trace cat deep_stack | refused 'the depth 4097' tally report -
trace forever many_blocks | refused 'out of memory' tally report -

{ printf '{"other":' && endless '['; } | refused 'nested more than 1,000' tally retained -
{ printf '\x0a\x81\x80\x80\x20' && endless x; } | refused 'the limit is 67108864' tally graph -

echo '(read)' >read.scm
endless ' ' | refused 'longer than 64 MiB' tally-scheme /dev/stdin
endless '(' | refused 'nested more than 10000' tally-scheme read.scm
{ echo '"' && endless x; } | refused 'longer than 64 MiB' tally-scheme read.scm
{ echo '(' && yes 1; } | refused 'out of memory' tally-scheme --mem-limit=8M read.scm

# Each of these macros doubles its argument 40 times, or goes over a long list for ever, with hardly a new node.
for use in "(display 'x)" '(syntax-error "large" x)' '(cond-expand (x 1))'; do
  echo "(define-syntax m (syntax-rules () ((_ () x) $use) ((_ (a . r) x) (m r (and x x))))) (m ($(repeated '1 ' 80)) r7rs)" >p.scm
  refused 'too large, or does not end' tally-scheme p.scm
done
echo "(define-syntax m (syntax-rules () ((_ (a ... 0)) 0) ((_ x) (m x)))) (m ($(repeated '1 ' 20000)))" >p.scm
refused 'too large, or does not end' tally-scheme p.scm
