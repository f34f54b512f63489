#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "trace_reader/contents.h"

namespace tally::tool {

// An ELF file, with its separate debug file if there is one.
//
// It indexes the addresses itself. libdw's own look-ups scan the whole symbol table for each address, need a
// .debug_aranges section that clang does not write, and miss the functions that clang nests in namespaces.
class Binary {
 public:
  // Null if `path` is no ELF file. Debug files are sought beside it and in `debug_folders`, and never on the network.
  [[nodiscard]] static std::unique_ptr<Binary> open(const std::string& path,
                                                    const std::vector<std::string>& debug_folders);

  [[nodiscard]] std::string build_id() const;

  // `address` is as in the file. Innermost first, and demangled.
  [[nodiscard]] std::vector<trace::Symbol> symbols_at(std::uint64_t address);

 private:
  template <class Value>
  struct Range {
    std::uint64_t start, end;
    Value value;
  };
  using DieRanges = std::vector<Range<Dwarf_Die>>;

  void index_symbols();
  void index_units();
  [[nodiscard]] const DieRanges& functions_of(Dwarf_Die unit);
  static void add_ranges(Dwarf_Die die, DieRanges& ranges);

  std::string debug_path_;
  char* debug_path_text_ = nullptr;
  Dwfl_Callbacks callbacks_{};
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  bool has_units_ = false;
  Dwarf_Addr dwarf_bias_ = 0;
  std::vector<Range<const char*>> symbols_;
  DieRanges units_;
  std::map<Dwarf_Off, DieRanges> functions_;  // By unit, on first use.
};

}  // namespace tally::tool
