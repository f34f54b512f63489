#include "trace/catalog.h"

#include <span>
#include <utility>

namespace tally::trace {
namespace {

template <class Value>
Value& grown_to(std::vector<Value>& values, std::size_t index) {
  if (index >= values.size()) values.resize(index + 1);
  return values[index];
}

// The id under `key`, which `define` gives if there is none yet.
std::uint32_t intern(auto& ids, const auto& key, auto define) {
  if (const auto found = ids.find(key); found != ids.end()) [[likely]]
    return found->second;
  return ids.emplace(key, define()).first->second;
}

}  // namespace

std::uint32_t Catalog::string_id(std::string_view text) {
  if (const auto found = string_ids_.find(text); found != string_ids_.end()) return found->second;
  return string_ids_.emplace(strings_.emplace_back(text), encoder_.add_string(text)).first->second;
}

void Catalog::learn(const Envelope& message) {
  switch (message.seal.kind) {
    case Kind::kThreadNamed:
      return learn_thread(message);
    case Kind::kOwnerNamed:
      return learn_owner(message);
    case Kind::kGuestFrameNamed:
      return learn_guest_frame(message);
    case Kind::kModuleNamed:
      return learn_module(message);
    case Kind::kTypeNamed:
      grown_to(types_, message.body<TypeNamed>().number) = string_id(message.tail<TypeNamed>());
      return;
    case Kind::kPoolNamed:
      grown_to(pools_, message.body<PoolNamed>().number) = string_id(message.tail<PoolNamed>());
      return;
    default:
      code_names_.assign(message.body<CodeNamed>().start, message.body<CodeNamed>().end, message.tail<CodeNamed>());
      ++code_changes_;
  }
}

void Catalog::learn_thread(const Envelope& message) {
  grown_to(threads_, message.sender) = {.id = message.body<ThreadNamed>().number};
  encoder_.set_thread(thread_of(message));
  encoder_.record(Record::kThreadName, Fields().text(message.tail<ThreadNamed>()));
}

void Catalog::learn_owner(const Envelope& message) {
  std::vector<std::uint32_t>& owners = threads_[message.sender].owners;
  owners.resize(message.body<OwnerNamed>().number + 1);
  const std::uint32_t label = string_id(message.tail<OwnerNamed>());
  owners.push_back(intern(owner_ids_, pair_of(owners.back(), label), [&] {
    owner_labels_.push_back(label);
    return encoder_.add_owner(owners.back(), label);
  }));
}

void Catalog::learn_guest_frame(const Envelope& message) {
  const auto& frame = message.body<GuestFrameNamed>();
  const std::string_view names = message.tail<GuestFrameNamed>();
  intern(frame_ids_, frame.word, [&] {
    const Place place{string_id(names.substr(0, frame.function_bytes)), string_id(names.substr(frame.function_bytes)),
                      frame.line};
    frames_.push_back(place);
    return encoder_.add_guest_frame(place.function, place.file, place.line);
  });
}

void Catalog::learn_module(const Envelope& message) {
  const auto& module = message.body<ModuleNamed>();
  const std::string_view names = message.tail<ModuleNamed>();
  std::uint32_t& id = grown_to(modules_, module.number);
  if (id != 0) return;
  id = encoder_.add_module(names.substr(0, module.path_bytes), module.bias, module.start, module.end,
                           names.substr(module.path_bytes));
}

// A guest's has been learnt already.
inline std::uint32_t Catalog::frame_id(FrameWord word) {
  const auto define = [&](std::uint32_t name) {
    frames_.push_back({name});
    return encoder_.add_native_frame(modules_[word >> kModuleShift], address_in(word), name);
  };
  if (word >> kModuleShift != 0) return intern(frame_ids_, word, [&] { return define(0); });
  const std::uint32_t name = string_id(code_names_.name_at(word));
  return intern(code_frame_ids_, std::pair(word, name), [&] { return define(name); });
}

inline std::uint32_t Catalog::stack_id(std::uint32_t caller, FrameWord word) {
  const std::uint32_t frame = frame_id(word);
  return intern(stack_ids_, pair_of(caller, frame), [&] {
    stack_frames_.push_back(frame);
    return encoder_.add_stack(caller, frame);
  });
}

inline std::uint32_t Catalog::stack_of(const Envelope& message) {
  const std::size_t kept = message.body<Allocated>().kept_frames;
  if (kept == Allocated::kNoStack) return 0;
  Thread& thread = threads_[message.sender];
  std::vector<Level>& levels = thread.stack;
  levels.resize(kept + 1);
  if (std::exchange(thread.code_changes, code_changes_) != code_changes_) [[unlikely]] {
    for (std::size_t at = 1; at <= kept; ++at) levels[at].stack = stack_id(levels[at - 1].stack, levels[at].word);
  }
  const std::span<const FrameWord> frames = message.frames();
  for (std::size_t at = frames.size(); at-- > 0;) {
    levels.push_back({frames[at], stack_id(levels.back().stack, frames[at])});
  }
  return levels.back().stack;
}

std::uint32_t Catalog::site_of(const Envelope& message) {
  const auto& block = message.body<Allocated>();
  const Site site{stack_of(message), types_[block.type], pools_[block.realm], block.space, block.reclaimer};
  return intern(site_ids_, site, [&] {
    sites_.push_back(site);
    return encoder_.add_site(site);
  });
}

void Catalog::describe(std::uint32_t site, std::uint32_t owner, tally_block_info& info) const {
  const Place& place = frames_[stack_frames_[sites_[site].stack]];
  info.space = static_cast<tally_space>(sites_[site].space);
  info.pool = strings_[sites_[site].pool].c_str();
  info.type = strings_[sites_[site].type].c_str();
  info.owner = strings_[owner_labels_[owner]].c_str();
  info.function = strings_[place.function].c_str();
  info.file = strings_[place.file].c_str();
  info.line = place.line;
}

}  // namespace tally::trace
