// A thread that does a seeded mix of all that a VM does, and checks what it reads back.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "soak/workshop.h"

namespace tally::soak {

enum class Chore : std::uint8_t {
  kGarbage,    // Objects that die young.
  kShelve,     // A list for the other threads, in place of an older one.
  kInspect,    // Reads, hashes and pins one of theirs.
  kStores,     // Young objects into an old array.
  kLarge,      // Humongous, resized and non-movable objects.
  kParcels,    // Blocks of the pools, which another thread frees.
  kScratch,    // An arena, frames and code.
  kMortals,    // Weak handles, finalizers and external bytes.
  kBlock,      // Leaves and enters.
  kReattach,   // Detaches and attaches.
  kCollect,    // Of any kind, or a heap snapshot, or a stop to find an object.
  kAuditWalk,  // Compares the books with a walk of the heap.
};

struct Plan {
  std::vector<Chore> chores;  // Each is drawn as often as it is listed.
  std::size_t scale;          // The most objects or blocks in one chore.
};

// Every chore, with those that stop the world the rarest.
Plan mixed_plan(std::size_t scale);

// It throws if something that it reads is wrong. It never calls `malloc` itself.
class Worker {
 public:
  // For the thread whose mutator `self` is.
  Worker(Workshop& workshop, tally_mutator* self, const Plan& plan, std::uint64_t seed)
      : workshop_(workshop), self_(self), plan_(plan), random_(seed) {}

  void do_chores(std::size_t count);
  // Another one after Chore::kReattach.
  [[nodiscard]] tally_mutator* self() const { return self_; }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  void* allocate(tally_type type, std::size_t size);
  void count_object(std::size_t size, bool is_fixed = false);
  void grow(test::Rooted<test::Node>& list, std::size_t length);

  void make_garbage();
  void shelve();
  void inspect();
  void store_young();
  void make_large();
  void send_parcels();
  void use_scratch();
  void make_mortals();
  void block();
  void reattach();
  void collect();
  void audit_walk() { workshop_.compare_with_walk(self_); }

  Workshop& workshop_;
  tally_mutator* self_;
  const Plan& plan_;
  std::mt19937_64 random_;
};

// Runs that many workers to their end while the owner waits outside the heap. Half exit without detaching.
// A worker's failure ends the process. The owner repeats `meanwhile` until they have finished, at least once.
void run_workers(Workshop& workshop, const Plan& plan, std::size_t threads, std::size_t chores_each, std::uint64_t seed,
                 const std::function<void()>& meanwhile = {});

// For the owner, which has left. It forks, and the child does chores, checks its books and runs `then`. Throws if the
// child fails.
void work_in_child(Workshop& workshop, const Plan& plan, std::uint64_t seed, const std::function<void()>& then = {});

}  // namespace tally::soak
