// memlab loads each snapshot, and agrees with `tally retained` on every object.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { loadInMemlab } from "./memlab.js";

const folder = process.env.TALLY_SNAPSHOTS;

for (const name of readdirSync(folder)) {
  test(name, async () => {
    const file = `${folder}/${name}`;
    const ours = JSON.parse(execFileSync("tally", ["retained", file, "--json", "--all"], { maxBuffer: 1 << 28 }));
    const heap = await loadInMemlab(file);
    assert.equal(ours.total.edges, heap.edges.length);
    assert.equal(ours.total.self_bytes, heap.nodes.get(0).retainedSize);

    let listed = 0;
    heap.nodes.forEach((node) => {
      if (node.type !== "synthetic" && node.retainedSize > 0) listed++;
    });
    assert.equal(ours.objects.length, listed);
    assert.ok(listed > 1000);
    for (const object of ours.objects) {
      const node = heap.getNodeById(object.id);
      assert.deepEqual(
        [object.self_bytes, object.retained_bytes, object.dominator],
        [node.self_size, node.retainedSize, node.dominatorNode.id],
        `@${object.id}`,
      );
      if (!name.startsWith("node")) assert.equal(object.label ?? object.type, node.name || object.type);
    }
  });
}
