#include "analysis/places.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/pattern.h"

namespace tally::tool {
namespace {

bool is_start_up(std::string_view function) {
  return function == "main" || function.starts_with("__libc_start_") ||
         function.starts_with("__static_initialization_and_destruction_0");
}

bool is_allocator(std::string_view function, Run::Format format) {
  if (function.starts_with("operator new")) return true;
  if (format != Run::Format::kTally) return false;
  if (function.starts_with("tally_")) return true;
  if (!function.contains("tally::api::")) return false;
  // A template's name comes after its return type, and either may be the C++ API's.
  const std::string shortened = shorten_templates(function);
  const std::string_view head = std::string_view(shortened).substr(0, shortened.find('('));
  return head.substr(head.rfind(' ') + 1).starts_with("tally::api::");
}

// The length of the "operator<<" or the like that `text` starts with, whose angle brackets are no template's.
std::size_t angled_operator_length(std::string_view text) {
  constexpr std::string_view kOperator = "operator";
  if (!text.starts_with(kOperator)) return 0;
  for (const std::string_view symbol : {"<=>", "<<", ">>", "->", "<", ">"}) {
    if (text.substr(kOperator.size()).starts_with(symbol)) return kOperator.size() + symbol.size();
  }
  return 0;
}

}  // namespace

std::string shorten_templates(std::string_view function) {
  std::string shortened;
  int depth = 0;
  for (std::string_view rest = function; !rest.empty();) {
    const std::string_view piece = rest.substr(0, std::max<std::size_t>(angled_operator_length(rest), 1));
    rest.remove_prefix(piece.size());
    if (piece == ">" && depth > 0) --depth;
    if (depth == 0) shortened += piece;
    if (piece == "<") ++depth;
  }
  return depth == 0 ? shortened : std::string(function);
}

std::string Place::name() const {
  if (!function.empty()) return std::string(function);
  return address != 0 ? fmt::format("{:#x}", address) : "??";
}

std::string Place::location() const {
  if (file.empty()) return std::string(module.substr(module.rfind('/') + 1));
  return line != 0 ? fmt::format("{}:{}", file, line) : std::string(file);
}

std::string Place::text() const {
  const std::string where = location();
  return where.empty() ? name() : fmt::format("{} ({})", name(), where);
}

std::vector<PlaceId> Places::add(const Trace& trace, const Frame& frame) {
  static constexpr Symbol kUnresolved;
  const Module& module = trace.modules[frame.module];
  std::vector<PlaceId> places;
  auto symbols = frame.symbol_count != 0 ? trace.symbols_of(frame) : std::span(&kUnresolved, 1);
  // What is inlined into an allocation function is part of it, whatever its name.
  if (!frame.is_guest && !options_.whole_stacks && trace.run.format == Run::Format::kTally &&
      trace.names[symbols.back().function].starts_with("tally_")) {
    symbols = symbols.last(1);
  }
  for (const Symbol& symbol : symbols) {
    Key key{.function = names_.intern(trace.names[symbol.function]),
            .file = names_.intern(trace.names[symbol.file]),
            .module = names_.intern(trace.names[module.path]),
            .line = options_.ignore_lines ? 0 : symbol.line};
    if (frame.is_guest) key.code = symbol.line != 0 ? Code::kGuest : Code::kBuiltIn;
    const bool has_base = module.end != 0;
    if (key.function == NameId::kNone && frame.address != 0 && (has_base || !options_.ignore_addresses)) {
      key.address = frame.address - module.bias;
      key.is_absolute = has_base ? 0 : 1;
    }
    places.push_back(intern(key, trace.run.format));
  }
  return places;
}

PlaceId Places::intern(const Key& key, Run::Format format) {
  if (const auto found = ids_.find(key); found != ids_.end()) return found->second;
  const std::string_view function = names_[key.function];
  const bool is_native = key.code == Code::kNative;
  Place place{function, names_[key.file], names_[key.module], key.line, key.address, !is_native};
  if (is_native && !options_.full_templates && function.contains('<')) {
    place.function = names_[names_.intern(shorten_templates(function))];
  }
  const bool has_default_rules = is_native && !options_.whole_stacks;
  const bool is_wrapper = first_match(options_.skip, function.empty() ? "??" : function) ||
                          first_match(options_.skip, place.file) || first_match(options_.skip, place.module);
  rules_.add({.stops = (has_default_rules && is_start_up(function)) || first_match(options_.stop, function),
              .is_skipped = (has_default_rules && is_allocator(function, format)) || is_wrapper,
              .is_built_in = key.code == Code::kBuiltIn && !options_.whole_stacks});
  const PlaceId id = ids_[key] = places_.add(place);
  const PlaceId site = key.is_absolute != 0 ? intern({key.function, key.file, key.module, key.line}, format) : id;
  places_[id].site = site;
  return id;
}

StackWalker::StackWalker(Places& places, const Trace& trace) : places_(places), trace_(trace) {
  for (const Frame& frame : trace.frames) frames_.add(places.add(trace, frame));
}

}  // namespace tally::tool
