// Perfetto's format, as protoc decodes it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "./support.js";

const REPEATED = ["packet", "debug_annotations", "process_memory_dumps", "allocator_dumps", "memory_edges", "entries"];

// protoc's text format, as objects. Numbers that a double cannot hold stay text.
function parseMessages(text) {
  const open = [{}];
  const add = (name, value) => {
    assert.match(name, /^[a-z]/, "an unknown field");
    if (REPEATED.includes(name)) (open.at(-1)[name] ??= []).push(value);
    else open.at(-1)[name] = value;
    return value;
  };
  for (const line of text.trimEnd().split("\n")) {
    const [, name, value] = /^ *(\w+|\})(?:: (.*)| \{)?$/.exec(line);
    if (name === "}") open.pop();
    else if (value === undefined) open.push(add(name, {}));
    else add(name, Number.isSafeInteger(Number(value)) ? Number(value) : value.replace(/^"|"$/g, ""));
  }
  return open[0].packet;
}

export function decodePackets(path) {
  const { stdout, stderr } = run("protoc", ["--decode=Trace", "perfetto.proto"], {
    cwd: dirname(fileURLToPath(import.meta.url)),
    input: readFileSync(path),
  });
  assert.equal(stderr, "");
  return parseMessages(stdout);
}

// Holds the packets to the rules of Perfetto's importer, and gives each track's events by the track's name.
export function importTracks(packets) {
  const tracks = new Map();
  for (const { track_descriptor: track, track_event: event, ...packet } of packets) {
    assert.ok(packet.trusted_packet_sequence_id > 0);
    if (packet.memory_tracker_snapshot) continue;
    if (track) {
      assert.ok(track.uuid > 0 && !tracks.has(track.uuid));
      assert.ok(track.process ? track.process.pid > 0 : tracks.has(track.parent_uuid));
      tracks.set(track.uuid, { ...track, events: [] });
      continue;
    }
    const { counter, events } = tracks.get(event.track_uuid);
    assert.ok(packet.timestamp >= (events.at(-1)?.time ?? 0));
    assert.equal(event.type, counter ? "TYPE_COUNTER" : ["TYPE_SLICE_BEGIN", "TYPE_SLICE_END"][events.length % 2]);
    if (counter) assert.ok(counter.unit === "UNIT_SIZE_BYTES" && event.counter_value !== undefined);
    events.push({ ...event, time: packet.timestamp });
  }
  return new Map([...tracks.values()].map(({ name, events }) => [name, events]));
}
