// The dumps of --mem-dump, as Perfetto's importer would take them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { decodePackets, importTracks } from "./perfetto.js";
import { run } from "./support.js";

const pathOf = (name) => `${process.env.TALLY_TRACES}/${name}`;
const printed = (name) => JSON.parse(run("tally", ["graph", pathOf(name), "--json"]).stdout);
const isShared = (name) => /^global(\/|$)/.test(name);
const parentOf = (name) => name.slice(0, Math.max(name.lastIndexOf("/"), 0));
const entryOf = (node, name) => node.entries?.find((entry) => entry.name === name);

function checkNode(node) {
  assert.ok(node.id, "0 is no id");
  assert.ok(!node.weak, "the importer does not prune");
  assert.ok(node.absolute_name.split("/").every((part) => part !== "" && part !== "<unspecified>"));
  for (const entry of node.entries ?? []) {
    assert.ok(!["size", "effective_size"].includes(entry.name));
    assert.notEqual("value_uint64" in entry, "value_string" in entry, "an entry has one value");
  }
}

// The importer sizes a node after its children and its owners, and looks for no cycle.
function checkOrder(nodes, targets) {
  const visit = (key, path) => {
    assert.ok(!path.includes(key), `a cycle through ${key}`);
    for (const next of [parentOf(key), targets.get(key)]) if (next) visit(next, [...path, key]);
  };
  for (const key of nodes.keys()) visit(key, []);
}

// Gives the nodes by name, with the process id in front if there are several, and what each owns.
function importSnapshot({ process_memory_dumps: dumps }) {
  assert.equal(new Set(dumps.map((dump) => dump.pid)).size, dumps.length, "the first dump of a pid wins");
  const nodes = new Map();
  const keys = new Map();
  for (const dump of dumps) {
    assert.ok(dump.pid > 0);
    for (const node of dump.allocator_dumps) {
      checkNode(node);
      const key =
        dumps.length > 1 && !isShared(node.absolute_name) ? `${dump.pid}/${node.absolute_name}` : node.absolute_name;
      assert.ok(!nodes.has(key) && !keys.has(node.id), `${key} or its id is not unique`);
      nodes.set(key, node);
      keys.set(node.id, key);
    }
  }
  const targets = new Map();
  for (const edge of dumps.flatMap((dump) => dump.memory_edges ?? [])) {
    const [source, target] = [keys.get(edge.source_id), keys.get(edge.target_id)];
    assert.ok(source && target, "an edge with an unknown end is dropped");
    assert.ok(!targets.has(source), "the first edge of a node wins");
    targets.set(source, target);
  }
  checkOrder(nodes, targets);
  return { nodes, targets };
}

function importDump(name) {
  const packets = decodePackets(pathOf(name));
  const pids = packets.map((packet) => packet.track_descriptor?.process?.pid);
  const snapshots = packets
    .filter((packet) => packet.memory_tracker_snapshot)
    .map(({ timestamp, memory_tracker_snapshot: snapshot }) => {
      assert.ok(timestamp && snapshot.process_memory_dumps.every((dump) => pids.includes(dump.pid)));
      return { time: timestamp, level: snapshot.level_of_detail, ...importSnapshot(snapshot) };
    });
  assert.equal(new Set(snapshots.map(({ time }) => time)).size, snapshots.length, "equal times make one snapshot");
  return { snapshots, tracks: importTracks(packets), last: snapshots.at(-1) };
}

// The importer adds up no entries, so the totals must be in the file.
function assertShowsTheSame({ nodes, targets }, graph) {
  const shown = graph.nodes.filter(({ name }) => !graph.processes.some((process) => process.name === name));
  assert.deepEqual([...nodes.keys()].sort(), shown.map(({ name }) => name).sort());
  for (const { name, size_bytes: size, entries, owns } of shown) {
    assert.equal(nodes.get(name).size_bytes ?? size, size);
    assert.equal(entryOf(nodes.get(name), "object_count")?.value_uint64, entries.object_count?.value);
    assert.equal(targets.get(name), owns);
  }
}

for (const [name, level] of [
  ["lua.dump", "DETAIL_BACKGROUND"],
  ["strong.dump", "DETAIL_LIGHT"],
  ["scheme.dump", "DETAIL_FULL"],
  ["weak.dump", "DETAIL_FULL"],
]) {
  test(`protoc decodes snapshots that agree with the counters beside them: ${name}`, () => {
    const { snapshots, tracks, last } = importDump(name);
    assert.ok(snapshots.length >= 2);
    for (const { time, nodes, ...snapshot } of snapshots) {
      assert.equal(snapshot.level, level);
      const counter = (track) => tracks.get(`footprint: ${track}`).find((event) => event.time === time).counter_value;
      assert.equal(nodes.get("tally").size_bytes, counter("total"));
      for (const space of ["object", "manual", "metadata"]) {
        assert.equal(nodes.get(`tally/${space}`).size_bytes, counter(space));
      }
    }
    assertShowsTheSame(last, printed(name));
  });
}

test("a dump has a slice for each collection", () => {
  const { gc, total } = JSON.parse(readFileSync(pathOf("scheme.json"), "utf8"));
  const { tracks } = importDump("scheme.dump");
  const slices = tracks.get("collections").filter((event) => event.name);
  assert.ok(gc.collections > 0);
  assert.equal(slices.length, gc.collections);
  assert.equal(slices.filter((slice) => slice.name.startsWith("full")).length, gc.full_collections);
  assert.equal(tracks.get("footprint: total").at(-1).counter_value, total.footprint_bytes);
});

test("weak nodes are pruned, and a merge brings back those that another process holds", () => {
  const strong = importDump("strong.dump").last;
  assert.deepEqual(entryOf(strong.nodes.get("vm"), "evictions")?.value_uint64, 0);
  assert.ok(!importDump("weak.dump").last.nodes.has("vm/mapping"));

  run("tally", ["graph", pathOf("weak.dump"), pathOf("strong.dump"), "-o", pathOf("merged.dump")]);
  const merged = importDump("merged.dump").last;
  assert.equal([...merged.targets.values()].filter((target) => target === "global/segment").length, 2);
  assert.equal(
    merged.nodes.get("global/segment").id,
    strong.nodes.get("global/segment").id,
    "shared nodes merge by id",
  );
  assertShowsTheSame(merged, printed("merged.dump"));
});
