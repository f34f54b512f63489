#pragma once

#include <tally/tally.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <random>
#include <vector>

#include "gc/fuzz/world.h"

namespace tally::fuzz {

struct Workload {
  std::size_t steps = 0;         // For each thread.
  std::size_t chain_growth = 0;  // The most objects that one step adds to a chain.
  std::size_t max_objects = 0;   // Past this, chains are thinned rather than grown.
};

// One mutator that does random things to the heap and the same things to the model.
// A new feature of the heap becomes one more method, and a row in `step`.
class Actor {
 public:
  Actor(World& world, const Workload& workload, std::uint64_t seed, bool is_alone);
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;

  // Attaches the calling thread, takes the steps, and detaches.
  void run();
  // Checks that a full collection agrees with the model, and that one with no roots leaves nothing.
  void finish();

 private:
  static constexpr std::size_t kScopedRegisters = 4;

  void attach();
  void detach();
  void step();

  // The operations. Those on the first line may collect, so they take the world's lock only for parts of their work.
  void allocate(), resize(), grow_chain(), collect(), leave(), poll(), reattach();
  void store(), copy(), fill(), load(), drop(), share(), fetch(), renew_handle(), thin_chain(), inspect();

  std::size_t below(std::size_t bound) { return random_() % bound; }
  auto& one_of(auto& choices) { return choices[below(choices.size())]; }
  tally_type any_type() { return static_cast<tally_type>(1 + below(layouts().size())); }
  std::size_t any_size();
  Word word_for(WordKind kind, Object* target);
  Word any_word(WordKind kind);
  Object* any_object() { return one_of(registers_)->expected.target; }
  // How many words from `first` on, up to `most`, are of its kind.
  static std::size_t run_length(const Object& object, std::size_t first, std::size_t most);

  void set(Root& root, Object* target);
  void write(Object& object, std::size_t index, const Word& word);
  // Puts a new object in `root`, with word 1 referring to what was there if `link` is set. False at the limit.
  bool allocate_into(Root& root, tally_type type, std::size_t size, bool link);
  void drop_shared_roots();

  World& world_;
  Workload workload_;
  std::mt19937_64 random_;
  bool is_alone_;
  tally_mutator* self_ = nullptr;
  std::vector<Root*> registers_;  // This thread's roots: first the scoped ones, then those of `stack_`.
  std::vector<Root*> stack_;
  std::array<tally_root, kScopedRegisters> scoped_{};
};

}  // namespace tally::fuzz
