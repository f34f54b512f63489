// Finds the binaries that a trace names, and looks its native frames up in them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace_reader/reader.h"

namespace tally::tool {

struct SymbolOptions {
  std::string sysroot;
  std::vector<std::string> debug_folders;
};

struct ResolvedFrame {
  std::uint32_t frame = 0;
  std::vector<trace::Symbol> symbols;  // Innermost first. Empty if the right binary has no name for the address.
};

// Resolves the native frames that have no symbols yet. A module whose binary is missing, or has been rebuilt, gets
// a warning, and its frames are left out.
[[nodiscard]] std::vector<ResolvedFrame> resolve_native_frames(const trace::Reader& reader,
                                                               const SymbolOptions& options);

}  // namespace tally::tool
