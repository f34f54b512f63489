// The loader of the DevTools that Chromium bundles takes Tally's snapshots, and agrees on the retained sizes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

// Runs in the page.
async function load(text) {
  const worker = await import(globalThis.location.href);
  const loader = new worker.HeapSnapshotLoader.HeapSnapshotLoader({ sendEvent() {} });
  loader.write(text);
  loader.close();
  await loader.parsingComplete;
  const { port1, port2 } = new globalThis.MessageChannel();
  new worker.HeapSnapshot.SecondaryInitManager(port2);
  const snapshot = await loader.buildSnapshot(port1);
  const retained = {};
  for (const nodes = snapshot.allNodes(); nodes.hasNext(); nodes.next()) {
    retained[nodes.item().id()] = nodes.item().retainedSize();
  }
  const classes = Object.values(snapshot.aggregatesWithFilter({}));
  return JSON.stringify({ retained, classes: classes.map(({ name, count, maxRet }) => [name, count, maxRet]) });
}

for (const name of ["tangle", "full"]) {
  test(name, async () => {
    const file = `${process.env.TALLY_SNAPSHOTS}/${name}`;
    const ours = JSON.parse(execFileSync("tally", ["retained", file, "--json", "--all"], { maxBuffer: 1 << 28 }));
    const page = await browser.newPage();
    await page.goto("devtools://devtools/bundled/entrypoints/heap_snapshot_worker/heap_snapshot_worker.js");
    const theirs = JSON.parse(await page.evaluate(load, readFileSync(file, "utf8")));

    assert.equal(ours.objects.length, ours.total.objects);
    for (const object of ours.objects) assert.equal(object.retained_bytes, theirs.retained[object.id], `@${object.id}`);
    const renamed = { "(closure)": "Function", "(code)": "(compiled code)" };
    const types = ours.types.map((type) => [renamed[type.name] ?? type.name, type.objects, type.retained_bytes]);
    assert.deepEqual(types.sort(), theirs.classes.sort());
  });
}
