#!/usr/bin/env bash
# Usage: asan_test.sh ASAN_VM
set -euo pipefail
export ASAN_OPTIONS=detect_stack_use_after_return=1
vm=$1

# reported CASE [FLAG]: ASan must report the very address that the VM touches.
reported() {
  echo "$*"
  local output address
  output=$("$vm" "$@" 2>&1 || true)
  address=$(sed -n 's/^touching //p' <<<"$output")
  grep "use-after-poison on address $address " <<<"$output"
}

for nursery in in-place copying; do
  "$vm" locals --gc-nursery=$nursery --gc-verify
  for name in dead unallocated humongous; do reported $name --gc-nursery=$nursery; done
done
reported moved --gc-nursery=copying
reported past-a-copy --gc-nursery=copying
reported dead --gc-stress=1000
for name in pool popped-frame past-a-frame; do reported $name; done
