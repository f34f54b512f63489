/* Tally's C API (C11). Include this header alone.
 *
 * Each function says whether it may collect. A collection moves objects, so after a call that may collect, only
 * references held in roots, in handles or in other objects are still good.
 *
 * Names that start with `tally_impl_` or `TALLY_IMPL_` serve the inline paths and are not for direct use.
 * Structs grow only at the end, and zero means the default. */
#ifndef TALLY_TALLY_H
#define TALLY_TALLY_H

#include <tally/alloc.h>
#include <tally/base.h>
#include <tally/bump.h>
#include <tally/code.h>
#include <tally/collect.h>
#include <tally/external.h>
#include <tally/finalizer.h>
#include <tally/graph.h>
#include <tally/guest.h>
#include <tally/heap.h>
#include <tally/identity.h>
#include <tally/jit.h>
#include <tally/monitor.h>
#include <tally/mutator.h>
#include <tally/object.h>
#include <tally/options.h>
#include <tally/pool.h>
#include <tally/roots.h>
#include <tally/snapshot.h>
#include <tally/stack.h>
#include <tally/stats.h>
#include <tally/store.h>
#include <tally/trace.h>
#include <tally/walk.h>
#include <tally/weak.h>

#endif
