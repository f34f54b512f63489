// What Tally's heap snapshots call Scheme's objects, fields and roots.
#pragma once

#include <tally/snapshot.h>

namespace scheme {

struct Machine;

// Good while the machine lives.
tally_snapshot_names snapshot_names(Machine& machine);

}  // namespace scheme
