#include "input/binary.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "model/trace.h"

namespace tally::tool {
namespace {

void sort_ranges(auto& ranges) {
  std::stable_sort(ranges.begin(), ranges.end(), [](auto& left, auto& right) { return left.start < right.start; });
}

template <class Range>
std::optional<decltype(Range::value)> value_at(const std::vector<Range>& ranges, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  if (after == ranges.begin() || address >= after[-1].end) return std::nullopt;
  return after[-1].value;
}

// Also drops a version ("@GLIBC_2.34") and the mark of a compiler's clone (".cold"). Rust's names have dots of their
// own, up to the hash that ends them.
std::string demangle(std::string_view symbol) {
  const std::size_t hash = symbol.starts_with("_ZN") ? symbol.rfind("17h") : std::string_view::npos;
  std::string name(symbol.substr(0, symbol.find_first_of("@.", hash != std::string_view::npos ? hash : 1)));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return demangled != nullptr ? demangled.get() : name;
}

const char* text_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, attribute, &found), &number);
  return number;
}

// `symbol` is the function's entry in the symbol table, or null. For a static C++ function only that has the scope.
std::string function_name(Dwarf_Die& die, const char* symbol) {
  const char* linkage = text_of(die, DW_AT_linkage_name);
  for (const char* mangled : {linkage, symbol}) {
    if (mangled != nullptr && std::string_view(mangled).starts_with("_Z")) return demangle(mangled);
  }
  const char* name = text_of(die, DW_AT_name);
  return name != nullptr ? name : demangle(symbol != nullptr ? symbol : "");
}

void for_each_child(Dwarf_Die parent, const auto& visit) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) visit(child);
}

// `function`, then each call inlined into it that holds `address`.
std::vector<Dwarf_Die> inlined_calls(Dwarf_Die function, Dwarf_Addr address) {
  std::vector<Dwarf_Die> calls{function};
  for (std::optional<Dwarf_Die> scope = function; scope && calls.size() < kMostInlined;) {
    const Dwarf_Die parent = *scope;
    scope.reset();
    for_each_child(parent, [&](Dwarf_Die child) {
      if (dwarf_haspc(&child, address) == 1) scope = child;
    });
    if (scope && dwarf_tag(&*scope) == DW_TAG_inlined_subroutine) calls.push_back(*scope);
  }
  return calls;
}

void set_file(trace::Symbol& symbol, const char* file) { symbol.file = file != nullptr ? file : ""; }

}  // namespace

std::unique_ptr<Binary> Binary::open(const std::string& path, const std::vector<std::string>& debug_folders) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;  // Opening a pipe would hang.
  unsetenv("DEBUGINFOD_URLS");

  auto binary = std::make_unique<Binary>();
  binary->debug_path_ = ":.debug";
  for (const std::string& folder : debug_folders) {
    // libdw takes a relative folder to lie beside the binary.
    const std::unique_ptr<char, void (*)(void*)> absolute(realpath(folder.c_str(), nullptr), std::free);
    if (absolute != nullptr) binary->debug_path_.append(":").append(absolute.get());
  }
  binary->debug_path_text_ = binary->debug_path_.data();
  binary->callbacks_ = {dwfl_build_id_find_elf, dwfl_standard_find_debuginfo, dwfl_offline_section_address,
                        &binary->debug_path_text_};
  binary->session_.reset(dwfl_begin(&binary->callbacks_));
  binary->module_ = dwfl_report_elf(binary->session_.get(), "", path.c_str(), -1, 0, true);
  if (binary->module_ == nullptr) return nullptr;
  dwfl_report_end(binary->session_.get(), nullptr, nullptr);
  binary->index_symbols();
  return binary;
}

std::string Binary::build_id() const {
  const unsigned char* bytes = nullptr;
  GElf_Addr address = 0;
  const int length = dwfl_module_build_id(module_, &bytes, &address);
  return length > 0 ? std::string(bytes, bytes + length) : "";
}

void Binary::add_ranges(Dwarf_Die die, DieRanges& ranges) {
  Dwarf_Addr base = 0, start = 0, end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    if (start != 0 && start < end) ranges.push_back({start, end, die});  // The linker moves discarded code to 0.
  }
}

void Binary::index_symbols() {
  for (int index = 1, count = dwfl_module_getsymtab(module_); index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name = dwfl_module_getsym_info(module_, index, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0) {
      symbols_.push_back({address, address + symbol.st_size, name});
    }
  }
  sort_ranges(symbols_);
}

void Binary::index_units() {
  has_units_ = true;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &dwarf_bias_)) != nullptr;) {
    add_ranges(*unit, units_);
  }
  sort_ranges(units_);
}

const Binary::DieRanges& Binary::functions_of(Dwarf_Die unit) {
  const auto [entry, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit));
  DieRanges& functions = entry->second;
  if (!is_new) return functions;
  for (std::vector<Dwarf_Die> pending{unit}; !pending.empty();) {
    const Dwarf_Die parent = pending.back();
    pending.pop_back();
    for_each_child(parent, [&](Dwarf_Die child) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_subprogram) add_ranges(child, functions);
      if (tag != DW_TAG_inlined_subroutine && dwarf_haschildren(&child) > 0) pending.push_back(child);
    });
  }
  sort_ranges(functions);
  return functions;
}

std::vector<trace::Symbol> Binary::symbols_at(std::uint64_t address) {
  const char* symbol = value_at(symbols_, address).value_or(nullptr);
  // These lie under `main` in every stack, and are most often all that a trace has of libc. Their lines would take
  // unpacking the whole of its debug file.
  if (symbol != nullptr && std::string_view(symbol).starts_with("__libc_start_")) return {{demangle(symbol)}};
  if (!has_units_) index_units();
  trace::Symbol place;
  std::vector<trace::Symbol> symbols;

  address -= dwarf_bias_;
  if (std::optional<Dwarf_Die> unit = value_at(units_, address)) {
    if (Dwarf_Line* line = dwarf_getsrc_die(&*unit, address)) {
      int number = 0;
      dwarf_lineno(line, &number);
      place.line = number;
      set_file(place, dwarf_linesrc(line, nullptr, nullptr));
    }
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&*unit, &files, nullptr);
    const std::optional<Dwarf_Die> function = value_at(functions_of(*unit), address);
    for (auto calls = function ? inlined_calls(*function, address) : std::vector<Dwarf_Die>{}; !calls.empty();) {
      Dwarf_Die call = calls.back();
      calls.pop_back();
      place.function = function_name(call, calls.empty() ? symbol : nullptr);
      symbols.push_back(place);
      place.line = number_of(call, DW_AT_call_line);
      set_file(place, dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr));
    }
  }
  if (symbols.empty() && symbol != nullptr) symbols.push_back({demangle(symbol), place.file, place.line});
  return symbols;
}

}  // namespace tally::tool
