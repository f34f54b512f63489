// Stacks as people read them: inlined calls spelled out, and allocators and start-up code left off.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/trace.h"

namespace tally::tool {

struct StackOptions {
  std::vector<std::string> stop;  // Patterns for functions whose callers are left off, as `main`'s are.
  std::vector<std::string> skip;  // Patterns for allocation wrappers, whose callers are charged, as for `operator new`.
  bool whole_stacks = false;      // Drops the two default rules above.
  bool full_templates = false;
  bool ignore_lines = false;      // One place for each function.
  bool ignore_addresses = false;  // For comparing runs, whose addresses differ.
};

enum class PlaceId : std::uint32_t { kNone };

// A line of a function. Its strings live as long as its `Places`, and are not escaped.
struct Place {
  std::string_view function;  // Empty if there is no symbol.
  std::string_view file;
  std::string_view module;
  std::uint32_t line = 0;
  std::uint64_t address = 0;  // Only without a function. An offset in the module, where the trace has its base.
  bool is_guest = false;
  PlaceId site{};  // The place that it is merged into in lists of sites: itself, less any absolute address.

  [[nodiscard]] bool is_unnamed() const { return function.empty() && address == 0 && !is_guest; }
  [[nodiscard]] std::string name() const;      // "parse", or "0x1f40" or "??" without a symbol.
  [[nodiscard]] std::string location() const;  // "src/parser.c:12", or else the module's file name.
  [[nodiscard]] std::string text() const;      // "parse (src/parser.c:12)".
};

// Gives equal places one id, across traces too.
class Places {
 public:
  struct Rules {
    bool stops = false;
    bool is_skipped = false;
    bool is_built_in = false;  // A guest function with no source, such as Lua's `string.rep`.
  };

  explicit Places(StackOptions options) : options_(std::move(options)) {}

  // Innermost first.
  [[nodiscard]] std::vector<PlaceId> add(const Trace& trace, const Frame& frame);

  [[nodiscard]] const Table<PlaceId, Place>& all() const { return places_; }
  [[nodiscard]] const Place& operator[](PlaceId id) const { return places_[id]; }
  [[nodiscard]] const Rules& rules(PlaceId id) const { return rules_[id]; }

 private:
  enum class Code : std::uint32_t { kNative, kGuest, kBuiltIn };
  struct Key {
    NameId function{};
    NameId file{};
    NameId module{};
    std::uint32_t line = 0;
    std::uint64_t address = 0;
    Code code{};
    std::uint32_t is_absolute = 0;
    bool operator==(const Key&) const = default;
  };

  [[nodiscard]] PlaceId intern(const Key& key, Run::Format format);

  StackOptions options_;
  Names names_;
  Table<PlaceId, Place> places_{1};
  Table<PlaceId, Rules> rules_{1};
  HashMap<Key, PlaceId> ids_;
};

// Walks one trace's stacks outward, place by place, where they lie. A trace may have millions, of which most reports
// need only the innermost places.
class StackWalker {
 public:
  struct Cursor {
    StackId stack{};
    std::uint32_t inlined = 0;  // Which of the frame's places.
    explicit operator bool() const { return stack != StackId::kNone; }
    bool operator==(const Cursor&) const = default;
  };

  StackWalker(Places& places, const Trace& trace);

  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] std::span<const PlaceId> places_of(StackId stack) const { return frames_[trace_.stacks[stack].frame]; }
  [[nodiscard]] PlaceId place(Cursor at) const { return at ? places_of(at.stack)[at.inlined] : PlaceId::kNone; }
  [[nodiscard]] Cursor caller(Cursor at) const {
    if (!at || places_.rules(place(at)).stops) return {};
    if (at.inlined + 1 < places_of(at.stack).size()) return {at.stack, at.inlined + 1};
    return {trace_.stacks[at.stack].parent};
  }

  // The first place that is no allocation wrapper.
  [[nodiscard]] Cursor innermost(StackId stack) const { return past(&Places::Rules::is_skipped, {stack}); }
  // The place that a list of sites charges: the first from there that is no built-in either.
  [[nodiscard]] Cursor site_cursor(StackId stack) const { return past(&Places::Rules::is_built_in, innermost(stack)); }
  [[nodiscard]] PlaceId site(StackId stack) const { return places_[place(site_cursor(stack))].site; }

 private:
  // Gives `start` if the rule holds for all its callers too.
  [[nodiscard]] Cursor past(bool Places::Rules::* rule, Cursor start) const {
    for (Cursor at = start; at; at = caller(at)) {
      if (!(places_.rules(place(at)).*rule)) return at;
    }
    return start;
  }

  const Places& places_;
  const Trace& trace_;
  Table<FrameId, std::vector<PlaceId>> frames_;
};

// "std::vector<>::push_back(int const&)": what is inside the outermost angle brackets goes.
[[nodiscard]] std::string shorten_templates(std::string_view function);

}  // namespace tally::tool
