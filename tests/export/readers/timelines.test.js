// The exports that follow a run over time: massif and Perfetto.
import assert from "node:assert/strict";
import { decodePackets, importTracks } from "./perfetto.js";
import { numberIn, plain, run, sums, testEachTrace, textOf, unreserved } from "./support.js";

const heldAtEnd = (costs) => costs.leaked_bytes + costs.suppressed_bytes + costs.uncollected_bytes;

testEachTrace("ms_print shows the peak, its sites and the end", (trace) => {
  const { report } = trace;
  const { stdout, stderr } = run("ms_print", ["--threshold=0", trace.export(".massif")]);
  assert.equal(stderr, "");
  assert.equal(unreserved(/^Command: +(.*)$/m.exec(stdout)[1]), plain(report.command_line));
  const rows = [...stdout.matchAll(/^ *(\d+) +([\d,]+) +([\d,]+) +[\d,]+ +0 +0$/gm)];
  const [times, totals] = [2, 3].map((column) => rows.map((row) => numberIn(row[column])));
  assert.ok(times.every((time, index) => index === 0 || times[index - 1] <= time));
  assert.equal(Math.max(...totals), report.selected.peak_bytes);
  assert.equal(totals.at(-1), heldAtEnd(report.selected));

  const peak = Number(/(\d+) \(peak\)/.exec(stdout)[1]);
  assert.equal(times[peak], Math.floor(report.peak_time_ns / 1e6));
  const sites = [
    ...stdout.slice(rows[peak].index, rows[peak + 1].index).matchAll(/^->\S+ \(([\d,]+)B\) 0x\w+: (.*)$/gm),
  ];
  const large = report.sites.filter((site) => site.peak_bytes >= report.selected.peak_bytes / 100);
  assert.deepEqual(
    sums(sites.map(([, bytes, text]) => [unreserved(text), numberIn(bytes)])),
    sums(large.map((site) => [textOf(site), site.peak_bytes])),
  );
});

testEachTrace("protoc decodes the counters and slices for Perfetto", (trace) => {
  const { report } = trace;
  const tracks = importTracks(decodePackets(trace.export(".pftrace")));
  const values = (name) => (tracks.get(name) ?? []).map((event) => event.counter_value);
  assert.equal(Math.max(...values("traced: total")), report.selected.peak_bytes);
  assert.equal(Math.max(0, ...values("process: resident")), report.peak_rss_bytes);
  for (const space of report.spaces) assert.equal(values(`traced: ${space.name}`).at(-1) ?? 0, heldAtEnd(space));
  assert.equal(tracks.has("footprint: total"), report.recorder === "tally");

  const collections = tracks.get("collections") ?? [];
  assert.equal(collections.length, 2 * report.collections);
  assert.equal(collections.filter((event) => event.name?.startsWith("full")).length, report.full_collections);
  assert.equal((tracks.get("steps") ?? []).length, 2 * report.steps);
  if (trace.name === "lua") assert.equal(tracks.get("steps")[0].name, "batch");
  if (trace.name === "scheme") {
    assert.ok(report.total.copied_bytes > 0);
    const notes = collections.flatMap((event) => event.debug_annotations ?? []);
    assert.equal(sums(notes.map((note) => [note.name, note.uint_value])).get("moved_bytes"), report.total.copied_bytes);
  }
});
