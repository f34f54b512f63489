/* The memory graph: named nodes with sizes, from Tally's spaces and from the VM's providers.
 * Any thread may call these, attached or not. None of them collects. */
#ifndef TALLY_GRAPH_H
#define TALLY_GRAPH_H

#include <tally/base.h>
#include <tally/stats.h>

/* A provider gives the same totals at each level, and only breaks them down further. */
typedef enum tally_detail {
  TALLY_DETAIL_BACKGROUND, /* Totals under fixed names. Text entries are left out. */
  TALLY_DETAIL_LIGHT,      /* A few more nodes and entries. */
  TALLY_DETAIL_DETAILED    /* All there is. */
} tally_detail;

/* "background", "light" or "detailed", or null when out of range. */
TALLY_API const char* tally_detail_name(tally_detail detail);

/* A graph that is being gathered, and one of its nodes. Both are good until the provider returns. */
typedef struct tally_graph tally_graph;
typedef struct tally_node tally_node;

/* Adds the nodes of one subsystem. If it gives false, throws or runs out of memory, the graph goes on without them.
 *
 * It runs on Tally's timer thread, or on one that asks for a graph or a report, while the mutators run on; for one
 * heap, one call at a time. So it reads atomics, or takes a lock that no other thread holds while it calls Tally.
 * Of Tally it may use only its graph and nodes, statistics, gauges' values and `tally_provider_remove`. */
typedef bool (*tally_provider_fn)(tally_graph* graph, tally_detail detail, void* data);

typedef struct tally_provider tally_provider;

/* `name`, of 1 to 64 bytes, is for messages. Null on failure. Not from a callback. */
TALLY_API tally_provider* tally_provider_add(tally_heap* heap, const char* name, tally_provider_fn provide, void* data);

/* Waits for a call that is under way on another thread; there is none afterwards. Accepts null. */
TALLY_API void tally_provider_remove(tally_heap* heap, tally_provider* provider);

/* The counters from which this graph's `tally/` nodes were made. */
TALLY_API const tally_stats* tally_graph_stats(const tally_graph* graph);

/* A name such as "vm/jit/cache" has up to 1024 bytes in up to 16 parts. Missing ancestors are implied. Names under
 * `tally/` are Tally's own. Those under `global/` mean the same node in every process.
 *
 * Text is copied. Mistakes are reported in the graph, by name, so a provider checks nothing: this gives null for a node
 * that is refused, and the functions below ignore null. */
TALLY_API tally_node* tally_node_add(tally_graph* graph, const char* name);

/* Its children's bytes included. A node with no size is as large as its children, or its largest owner. */
TALLY_API void tally_node_size(tally_node* node, uint64_t bytes);

/* Up to 32 other entries, with names of up to 64 bytes and text of up to 1024. Numbers are added up into the ancestors
 * that lack them. The usual count is "object_count". */
TALLY_API void tally_node_bytes(tally_node* node, const char* name, uint64_t bytes);
TALLY_API void tally_node_count(tally_node* node, const char* name, uint64_t count);
TALLY_API void tally_node_text(tally_node* node, const char* name, const char* text);

/* Says that `node` describes bytes that `target` describes too, so that they count once. A node owns one target at
 * most. The owners of one target overlap: higher `importance` claims the bytes first, and equals split them. */
TALLY_API void tally_node_owns(tally_node* node, const char* target, uint32_t importance);

/* In place of `tally_node_owns`, for a node with a size whose bytes are a part of `target` that no other node
 * describes, as a table's are of "tally/internal". Not for the collected spaces. */
TALLY_API void tally_node_part_of(tally_node* node, const char* target);

/* Drops the node, with its children and owners, unless a provider or a merged process also adds it without this. */
TALLY_API void tally_node_weak(tally_node* node);

/* The graph as it stands now, as a tree or as one line of JSON. Free it with `free`. Null on failure. */
TALLY_API char* tally_graph_report(const tally_heap* heap, tally_detail detail, tally_report_format format);

/* Writes the graph as it stands now, as a Perfetto trace that replaces the file at `path`. With a null `path` it is
 * added to the trace of `--mem-dump`, if there is one. */
TALLY_API tally_status tally_graph_dump(tally_heap* heap, tally_detail detail, const char* path);

/* For just before the VM frees its own structures and removes its providers. The graphs that end `--mem-dump` and
 * `--mem-stats` are taken now, and not when the heap is destroyed. Later calls do nothing. */
TALLY_API void tally_graph_teardown(tally_heap* heap);

#endif
