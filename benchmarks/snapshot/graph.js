// Usage: node --expose-gc graph.js tree|chain COUNT FILE
// As graph.scm, with `v8.writeHeapSnapshot`.
import { readFileSync, writeFileSync } from "node:fs";
import { writeHeapSnapshot } from "node:v8";

class Item {
  constructor(left, number) {
    this.left = left;
    this.right = this.other = 0; // Not null, which V8 would write an edge to.
    this.number = number;
  }
}

function tree(count) {
  const items = Array.from({ length: count }, (_, i) => new Item(0, i));
  for (let i = 0, seed = 1; i < count; i++, seed = (seed * 48271) % 2147483647) {
    items[i].left = items[2 * i + 1] ?? 0;
    items[i].right = items[2 * i + 2] ?? 0;
    items[i].other = items[seed % count];
  }
  return items[0];
}

function chain(count) {
  let head = 0;
  for (let i = 0; i < count; i++) head = new Item(head, i);
  return head;
}

const statusKib = (field) => readFileSync("/proc/self/status", "utf8").match(`${field}:\\s*(\\d+)`)[1];

const [shape, count, file] = process.argv.slice(2);
globalThis.graph = { tree, chain }[shape](Number(count));
globalThis.gc();
writeFileSync("/proc/self/clear_refs", "5");
const before = statusKib("VmRSS");
const start = performance.now();
writeHeapSnapshot(file);
console.log(`${performance.now() - start} ${before} ${statusKib("VmHWM")}`);
