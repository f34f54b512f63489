// Usage: node memlab.js SNAPSHOT loads it, and does no more.
import { argv } from "node:process";
import memlab from "@memlab/core";

// The two steps of memlab's `getFullHeapFromFile`, whose package needs far more installed.
export async function loadInMemlab(file) {
  memlab.config.muteConsole = true;
  const heap = await memlab.utils.getSnapshotFromFile(file, { buildNodeIdIndex: true });
  memlab.analysis.preparePathFinder(heap);
  return heap;
}

if (argv[1] === new URL(import.meta.url).pathname) await loadInMemlab(argv[2]);
