#include "stats/graph/builder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "mem/space_kinds.h"
#include "stats/graph/space_nodes.h"

namespace tally::graph {
namespace {

std::string text_from_provider(const char* text) { return escaped_for_check(text != nullptr ? text : ""); }

}  // namespace

Builder::Builder(tally_detail level, const tally_stats& counters, std::vector<Declared> own_nodes,
                 std::function<tally_stats()> read_counters)
    : tally_graph{level, counters}, read_counters_(std::move(read_counters)), own_(std::move(own_nodes)) {
  std::ranges::sort(own_, {}, &Declared::name);
}

void Builder::run_provider(std::string_view name, tally_provider_fn provide, void* data) {
  const std::size_t earlier_nodes = nodes_.size();
  failure_ = nullptr;
  try {
    if (!provide(this, detail, data)) failure_ = "failed";
  } catch (...) {
    failure_ = "threw an exception";
  }
  if (failure_ == nullptr) return;
  while (nodes_.size() > earlier_nodes) nodes_.pop_back();
  problems_.add(fmt::format("the provider {} {}, so its nodes are left out", quoted(name), failure_));
}

tally_node* Builder::add_node(const char* name) {
  if (own_.size() + nodes_.size() >= kMostNodes) {
    failure_ = "added more nodes than a graph can hold";
    return nullptr;
  }
  std::string plain = text_from_provider(name);
  const char* problem = is_within(plain, kOwnTop) ? "names under 'tally' are Tally's own" : problem_with_name(plain);
  if (problem == nullptr) return &nodes_.emplace_back(tally_node{*this, {.name = std::move(plain)}});
  problems_.add(fmt::format("bad name {}: {}", quoted(plain), problem));
  return nullptr;
}

void Builder::set_entry(tally_node& node, const char* name, Unit unit, std::uint64_t number, const char* text) {
  if (unit == Unit::kText && detail == TALLY_DETAIL_BACKGROUND) return;
  const std::string plain = text_from_provider(name);
  if (const char* problem = try_set_entry(node.declared, {plain, unit, number, text_from_provider(text)})) {
    problems_.add(fmt::format("bad entry {} of {}: {}", quoted(plain), quoted(node.declared.name), problem));
  }
}

void Builder::set_edge(tally_node& node, const char* target, std::uint32_t importance, bool is_part) {
  Declared& owner = node.declared;
  std::string plain = text_from_provider(target);
  if (!owner.target.empty()) return problems_.add(second_edge_problem(owner.name, owner.target, plain));
  if (const char* problem = problem_with_name(plain)) {
    return problems_.add(fmt::format("bad target {} of {}: {}", quoted(plain), quoted(owner.name), problem));
  }
  owner.target = std::move(plain);
  owner.importance = importance;
  node.is_part = is_part;
}

// `name` lies within a space, so there is one.
Builder::Declared* Builder::nearest_own_node(std::string_view name) {
  for (;; name = name.substr(0, name.rfind('/'))) {
    const auto found =
        std::ranges::lower_bound(own_, name, {}, [](const Declared& own) -> std::string_view { return own.name; });
    if (found != own_.end() && found->name == name) return &*found;
  }
}

// The nodes beneath a space come and go with the level and with the types that survive, so an edge to a missing one
// goes to its nearest ancestor.
//
// Providers run after the counters were read. If the space has changed since, an owner that seems too large is no
// mistake, and is cut down to the moment of the counters.
void Builder::fit_to_space(tally_node& owner) {
  Declared& declared = owner.declared;
  const std::optional<tally_space> space = space_holding(declared.target);
  if (!space) return;
  const Declared& target = *nearest_own_node(owner.is_part ? name_of_space(*space) : declared.target);
  declared.target = target.name;
  if (!declared.size || !target.size) return;
  const std::uint64_t room = *target.size - (owner.is_part ? parted_[*space] : 0);
  if (*declared.size <= room) return;
  const tally_space_stats& before = stats.spaces[*space];
  const tally_space_stats now = read_counters_().spaces[*space];
  if (now.allocated_bytes != before.allocated_bytes || now.freed_bytes != before.freed_bytes) declared.size = room;
}

bool Builder::is_declared(std::string_view name) {
  if (sorted_names_.empty()) {
    for (const tally_node& node : nodes_) sorted_names_.emplace_back(node.declared.name);
    std::ranges::sort(sorted_names_, comes_before);
  }
  const auto found = std::ranges::lower_bound(sorted_names_, name, comes_before);
  return found != sorted_names_.end() && is_within(*found, name);
}

// A part is a child of the target, made for one owner alone. It never outgrows a space, whose size is the counters'.
void Builder::add_part(tally_node& owner) {
  Declared& declared = owner.declared;
  const std::optional<tally_space> space = space_holding(declared.target);
  std::string leaf = declared.name;
  std::ranges::replace(leaf, '/', ':');
  if (is_shared(declared.target) && !is_shared(declared.name)) leaf += fmt::format("@{}", getpid());
  Declared part{
      .name = fmt::format("{}/{}", declared.target, leaf), .size = declared.size, .is_weak = declared.is_weak};

  const char* problem = problem_with_name(part.name);
  if (!declared.size) problem = "a part needs a size";
  if (space ? is_collected_space(*space) : is_within(declared.target, kOwnTop)) {
    problem = "of Tally's nodes, only a space that is not collected has parts";
  } else if (!space && !is_shared(declared.target) && !is_declared(declared.target)) {
    problem = "it does not exist";
  }
  if (problem != nullptr) {
    problems_.add(
        fmt::format("{} cannot be a part of {}: {}", quoted(declared.name), quoted(declared.target), problem));
    return declared.target.clear();
  }
  if (space) {
    part.size = std::min(*part.size, stats.spaces[*space].footprint_bytes - parted_[*space]);
    parted_[*space] += *part.size;
  }
  declared.target = part.name;
  parts_.push_back(std::move(part));
}

Outline Builder::finish() && {
  for (tally_node& node : nodes_) {
    fit_to_space(node);
    if (node.is_part) add_part(node);
  }
  Outline outline{std::move(own_), std::move(problems_)};
  outline.nodes.reserve(outline.nodes.size() + nodes_.size() + parts_.size());
  for (tally_node& node : nodes_) outline.nodes.push_back(std::move(node.declared));
  for (Declared& part : parts_) outline.nodes.push_back(std::move(part));
  return outline;
}

}  // namespace tally::graph
