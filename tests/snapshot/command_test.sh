#!/usr/bin/env bash
# Usage: command_test.sh PROGRAMS_FOLDER SOURCE_FOLDER
# Both hosts' snapshots, read by `tally retained`.
set -euo pipefail
PATH=$1:$PATH
example=$2/examples/scheme/forgotten-cache.scm
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
set -x

# holds JQ_CONDITION ARGUMENT...
holds() { tally retained "${@:2}" --json | jq -e "def edges: [.path.steps[].edge]; $1" >/dev/null; }
# says STATUS TEXT COMMAND...
says() {
  local status=0
  "${@:3}" >said 2>&1 || status=$?
  ((status == $1)) && grep -qF -- "$2" said
}

in_cache='.holders[0] | edges == ["globals", "rendered-pages", "value", "entries"]'
tally-scheme --mem-snapshot=end "$example" 2000 half
holds ".cause == \"end\" and .total.unreachable_bytes == 0 and ($in_cache)" end
holds '.types[] | select(.name == "page") | .objects == 2000 and .self_bytes == 64000' end
holds ".growth | ($in_cache) and (.types[] | select(.name == \"session\") | .objects == 0 and .new_objects == 100)" \
  end --base half
holds '.paths[0] | edges[1:3] == ["sessions", "value"]' end --path session
holds '.objects | length == 100 and all(.type == "session" and .retained_objects == 3)' end --type session --top 500
id=$(tally retained end --type bytevector --top 500 --json | jq '.objects[-1].id')
holds '.paths[0] | edges[-1] == "body"' end --path "@$id"
zstd -qc end | holds '.cause == "end"' -

# The table is also on the stack then, but the path is the one that has a name.
says 1 'out of memory' tally-scheme --mem-limit=3M --mem-snapshot=full "$example"
holds ".cause == \"out-of-memory\" and ($in_cache)" full
holds '.growth | .same_ids == false and .holders == null' full --base half

cat >names.scm <<'END'
(define (make-counter) (let ((seen '())) (define (count! x) (set! seen (cons x seen))) count!))
(define counter (make-counter))
(do ((i 0 (+ i 1))) ((= i 5000)) (counter "\x1b;[1mλ"))
(define key (vector 1.5 'tag))
(define table (make-weak-key-hash-table))
(hash-table-set! table key (make-bytevector 90000))
(guard (error ((file-error? error) (heap-snapshot "names"))) (heap-snapshot "no/such/folder"))
END
for flags in --gc-verify '--gc-stress=500 --gc-verify'; do
  TALLY_OPTIONS=$flags tally-scheme names.scm
  holds '[.holders[] | edges[1:]] == [["counter", "value", "seen", "value"], ["key", "value", "(value of an ephemeron with this key)"]]' names
  holds '[.objects[].label] | contains(["count!", "\u001b[1mλ", "1.5", "tag"])' names --all
done
says 0 '\x1b[1mλ' tally retained names --type string --all

echo 'local t = {} for i = 1, 1000 do t[i] = {} end' >tables.lua
says 0 "made no objects for Tally's collector" tally-lua --mem-snapshot=lua tables.lua
holds '.total.objects == 0' lua
says 0 '0 objects' tally retained lua

says 1 'cannot write the snapshot no/such/folder' tally-scheme --mem-snapshot=no/such/folder "$example"
says 0 'No space left' tally-scheme --mem-snapshot=/dev/full "$example" 10
head -c 5000 end >short
says 1 'short: the file is cut short, at byte 5000 in "nodes"' tally retained short
says 1 "no object of the type 'nothing'" tally retained end --path nothing
says 1 'no object @2' tally retained end --path @2
says 1 'no object @99' tally retained end --path @99999999999999999999
says 2 'only one of' tally retained end --path page --base half
