#include "gc/fuzz/actor.h"

#include <algorithm>
#include <thread>

namespace tally::fuzz {
namespace {

using enum WordKind;

const std::array<std::uint64_t, 4> kOutsideTheHeap{};

}  // namespace

Actor::Actor(World& world, const Workload& workload, std::uint64_t seed, bool is_alone)
    : world_(world), workload_(workload), random_(seed), is_alone_(is_alone) {
  for (std::size_t i = 0; i < 2 * kScopedRegisters; ++i) {
    registers_.push_back(&world_.model.add_root(i % 2 == 0 ? kRef : kValue));
  }
  stack_.assign(registers_.begin() + kScopedRegisters, registers_.end());
}

void Actor::attach() {
  self_ = tally_attach(world_.heap.get());
  test::require(self_ != nullptr);
  for (std::size_t i = 0; i < kScopedRegisters; ++i) {
    if (registers_[i]->kind == kRef) tally_root_push(self_, &scoped_[i], &registers_[i]->variable);
    if (registers_[i]->kind == kValue) tally_root_push_value(self_, &scoped_[i], &registers_[i]->variable);
  }
  tally_stack_roots_set(self_, visit_roots, &stack_);
}

void Actor::detach() {
  std::unique_lock lock(world_.mutex);
  for (Root* root : registers_) set(*root, nullptr);
  lock.unlock();
  tally_detach(self_);
}

void Actor::run() {
  attach();
  for (std::size_t i = 0; i < workload_.steps; ++i) step();
  detach();
}

void Actor::finish() {
  attach();
  world_.model.check_books();
  tally_collect(self_, TALLY_COLLECT_FULL);
  tally_collect(self_, TALLY_COLLECT_COMPACT);
  drop_shared_roots();
  tally_collect(self_, TALLY_COLLECT_FULL);
  world_.model.expect_equal(tally_stats_read(world_.heap.get()).heap.footprint_bytes, 0, "the last footprint");
  detach();
}

void Actor::step() {
  struct Operation {
    std::size_t weight;
    void (Actor::*perform)();
    bool may_collect = false;
  };
  static constexpr auto kOperations = std::to_array<Operation>({
      {500, &Actor::allocate, true},
      {40, &Actor::resize, true},
      {20, &Actor::grow_chain, true},
      {8, &Actor::collect, true},
      {10, &Actor::leave, true},
      {20, &Actor::poll, true},
      {2, &Actor::reattach, true},
      {500, &Actor::store},
      {80, &Actor::copy},
      {40, &Actor::fill},
      {300, &Actor::load},
      {40, &Actor::drop},
      {100, &Actor::share},
      {250, &Actor::fetch},
      {30, &Actor::renew_handle},
      {10, &Actor::thin_chain},
      {50, &Actor::inspect},
  });
  std::size_t total_weight = 0;
  for (const Operation& operation : kOperations) total_weight += operation.weight;
  const Operation* chosen = kOperations.data();
  for (std::size_t ticket = below(total_weight); ticket >= chosen->weight; ++chosen) ticket -= chosen->weight;

  std::unique_lock lock(world_.mutex);
  if (!world_.model.failure().empty()) return;
  if (chosen->may_collect) lock.unlock();
  (this->*chosen->perform)();
}

std::size_t Actor::any_size() {
  const std::size_t draw = below(1000);
  if (draw < 800) return 8 + below(64);
  if (draw < 970) return 8 + below(600);
  if (draw < 988) return 8 + below(TALLY_MAX_SMALL_SIZE);
  if (draw < 994) return TALLY_MAX_SMALL_SIZE - 9 + below(20);
  return TALLY_MAX_SMALL_SIZE + below(150'000);
}

Word Actor::word_for(WordKind kind, Object* target) {
  return {kind == kValue ? one_of(world_.encoding.pointer_tags) : 0, target};
}

// Besides references, words that only look like them: these must neither keep an object nor follow it.
Word Actor::any_word(WordKind kind) {
  Object* target = any_object();
  const std::uint64_t address = Word{0, target}.encoded();
  if (kind == kData) return {below(4) == 0 ? address : random_()};
  const std::size_t draw = below(10);
  if (draw == 0) return {word_for(kind, nullptr).bits | test::address_of(&one_of(kOutsideTheHeap))};
  if (draw < 4) return {kind == kValue ? one_of(world_.encoding.other_tags) | address : 0};
  return word_for(kind, target);
}

std::size_t Actor::run_length(const Object& object, std::size_t first, std::size_t most) {
  const std::size_t end = std::min(first + most, object.words.size());
  std::size_t word = first;
  while (word < end && object.kind_of(word) == object.kind_of(first)) ++word;
  return word - first;
}

void Actor::set(Root& root, Object* target) {
  root.expected = word_for(root.kind, target);
  const std::uint64_t bits = root.expected.encoded();
  if (root.handle == nullptr) {
    root.variable = bits;
  } else if (root.kind == kRef) {
    tally_handle_set(self_, root.handle, reinterpret_cast<void*>(bits));
  } else {
    tally_handle_set_value(self_, root.handle, bits);
  }
}

void Actor::write(Object& object, std::size_t index, const Word& word) {
  object.words[index] = word;
  tally_word* slot = &object.address[index];
  if (object.kind_of(index) == kData || (word.target == nullptr && below(2) == 0)) {
    *slot = word.encoded();
  } else if (object.kind_of(index) == kRef) {
    tally_store(self_, object.address, slot, reinterpret_cast<void*>(word.encoded()));
  } else {
    tally_store_value(self_, object.address, slot, word.encoded());
  }
}

void Actor::drop_shared_roots() {
  for (const std::vector<Root*>* roots : {&world_.handles, &world_.globals, &world_.chains}) {
    for (Root* root : *roots) set(*root, nullptr);
  }
}

bool Actor::allocate_into(Root& root, tally_type type, std::size_t size, bool link) {
  const bool non_movable = below(12) == 0;
  const bool zeroed = non_movable || below(3) != 0;
  void* address = non_movable ? tally_alloc_non_movable(self_, type, size)
                              : (zeroed ? tally_alloc : tally_alloc_uninit)(self_, type, size);
  const std::lock_guard lock(world_.mutex);
  if (address == nullptr) {
    drop_shared_roots();
    return false;
  }

  Object& object = world_.model.add_object(address, type, size, non_movable);
  if (zeroed) world_.model.check_object(object);
  object.header().vm_bits = object.vm_bits = static_cast<std::uint8_t>(random_());
  for (std::size_t word = 1; word < object.words.size(); ++word) {
    if (link && word == 1) {
      object.words[word] = word_for(object.kind_of(word), root.expected.target);
    } else if (!zeroed || below(2) == 0) {
      object.words[word] = any_word(object.kind_of(word));
    }
    object.address[word] = object.words[word].encoded();  // A new object needs no barrier.
  }
  set(root, &object);
  return true;
}

void Actor::allocate() {
  Root& root = *one_of(registers_);
  const tally_type type = any_type();
  allocate_into(root, type, any_size(), /*link=*/false);
}

void Actor::grow_chain() {
  std::unique_lock lock(world_.mutex);
  if (world_.model.object_count() > workload_.max_objects) return thin_chain();
  lock.unlock();
  Root& chain = *one_of(world_.chains);
  for (std::size_t count = below(workload_.chain_growth); count > 0; --count) {
    const auto type = static_cast<tally_type>(1 + below(layouts().size() - 1));  // The last has no references.
    allocate_into(chain, type, 16 + below(80), /*link=*/true);
  }
}

// Leaves one link in every few, and so sparse regions.
void Actor::thin_chain() {
  const auto next = [](const Object* link) {
    return link != nullptr && link->words.size() > 1 ? link->words[1].target : nullptr;
  };
  const std::size_t stride = 2 + below(8);
  Object* kept = one_of(world_.chains)->expected.target;
  for (std::size_t left = workload_.chain_growth; left > 0 && next(kept) != nullptr; --left) {
    Object* after = kept;
    for (std::size_t i = 0; i < stride; ++i) after = next(after);
    write(*kept, 1, word_for(kept->kind_of(1), after));
    kept = after;
  }
}

void Actor::resize() {
  Root& root = *one_of(registers_);
  // Another thread could write to a shared object during the copy, so among threads the original is a new one.
  if (!is_alone_ && !allocate_into(root, any_type(), any_size(), /*link=*/false)) return;
  std::unique_lock lock(world_.mutex);
  const Object* original = root.expected.target;
  if (original == nullptr) return;
  void* from = original->address;
  lock.unlock();

  const std::size_t size = any_size() / 8 * 8;  // No reference may be cut in two.
  void* address = tally_resize(self_, from, size);
  lock.lock();
  if (address == nullptr) return drop_shared_roots();
  Object& object = world_.model.add_object(address, original->type, size, original->asked_non_movable);
  object.vm_bits = original->vm_bits;
  std::copy_n(original->words.begin(), std::min(original->words.size(), object.words.size()), object.words.begin());
  world_.model.check_object(object);
  world_.model.check_object(*original);
  set(root, &object);
}

void Actor::collect() {
  static constexpr std::array kKinds{TALLY_COLLECT_YOUNG, TALLY_COLLECT_YOUNG, TALLY_COLLECT_YOUNG,
                                     TALLY_COLLECT_YOUNG, TALLY_COLLECT_FULL,  TALLY_COLLECT_COMPACT};
  tally_collect(self_, one_of(kKinds));
}

void Actor::leave() {
  tally_leave(self_);
  std::this_thread::yield();
  tally_enter(self_);
}

void Actor::poll() { tally_poll(self_); }

void Actor::reattach() {
  detach();
  attach();
}

void Actor::store() {
  Object* object = any_object();
  if (object == nullptr || object->words.size() == 1) return;
  const std::size_t index = 1 + below(object->words.size() - 1);
  write(*object, index, any_word(object->kind_of(index)));
}

void Actor::copy() {
  Object* to = any_object();
  const Object* from = below(2) == 0 ? to : any_object();
  if (to == nullptr || from == nullptr || to->words.size() == 1 || from->words.size() == 1) return;
  const std::size_t to_index = 1 + below(to->words.size() - 1);
  const std::size_t from_index = 1 + below(from->words.size() - 1);
  const WordKind kind = to->kind_of(to_index);
  if (kind == kData || kind != from->kind_of(from_index)) return;
  const std::size_t count = run_length(*to, to_index, run_length(*from, from_index, below(3000)));
  (kind == kRef ? tally_copy : tally_copy_values)(self_, to->address, &to->address[to_index],
                                                  &from->address[from_index], count);
  const std::vector<Word> words(&from->words[from_index], &from->words[from_index] + count);
  std::ranges::copy(words, &to->words[to_index]);
}

void Actor::fill() {
  Object* object = any_object();
  if (object == nullptr || object->words.size() == 1) return;
  const std::size_t index = 1 + below(object->words.size() - 1);
  const WordKind kind = object->kind_of(index);
  if (kind == kData) return;
  const std::size_t count = run_length(*object, index, below(3000));
  const Word word = any_word(kind);
  tally_word* slots = &object->address[index];
  if (kind == kRef) tally_fill(self_, object->address, slots, reinterpret_cast<void*>(word.encoded()), count);
  if (kind == kValue) tally_fill_values(self_, object->address, slots, word.encoded(), count);
  std::fill_n(&object->words[index], count, word);
}

void Actor::load() {
  Object* object = any_object();
  for (std::size_t hops = below(30); object != nullptr && hops > 0; --hops) {
    if (Object* next = one_of(object->words).target) object = next;
  }
  set(*one_of(registers_), object);
}

void Actor::drop() { set(*one_of(below(2) == 0 ? registers_ : world_.globals), nullptr); }

void Actor::share() {
  Root& root = *one_of(below(2) == 0 ? world_.handles : world_.globals);
  const bool is_freed_handle = root.handle == nullptr && std::ranges::count(world_.handles, &root) != 0;
  if (!is_freed_handle) set(root, any_object());
}

void Actor::fetch() {
  const std::array sources{&world_.handles, &world_.globals, &world_.chains};
  Object* object = one_of(*one_of(sources))->expected.target;
  set(*one_of(registers_), object);
}

void Actor::renew_handle() {
  Root& root = *one_of(world_.handles);
  tally_handle_free(self_, root.handle);
  root = {.kind = root.kind, .expected = {}};
  if (below(4) == 0) return;
  const Word word = any_word(root.kind);
  root.handle = root.kind == kRef ? tally_handle_new(self_, reinterpret_cast<void*>(word.encoded()))
                                  : tally_handle_new_value(self_, word.encoded());
  if (root.handle != nullptr) root.expected = word;
}

void Actor::inspect() {
  if (const Object* object = any_object()) world_.model.check_object(*object);
  if (is_alone_) world_.model.check_books();
}

}  // namespace tally::fuzz
