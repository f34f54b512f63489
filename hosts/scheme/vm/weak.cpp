#include "vm/weak.h"

#include <tally/finalizer.h>
#include <tally/weak.h>

#include <algorithm>
#include <utility>

#include "vm/hash_table.h"

namespace scheme {
namespace {

void deliver(tally_mutator* mutator, void* object, void* /*data*/) {
  auto* ticket = static_cast<Ticket*>(object);
  const Value guardian = std::exchange(ticket->guardian, kFalse);
  if (is_broken(guardian)) return;
  const Value queue = as<Ephemeron>(guardian)->key;
  store(mutator, value_of(ticket), ticket->next, car(queue));
  store(mutator, queue, pair_of(queue)->car, value_of(ticket));
}

// True if the registration is of no more use.
bool retire(Value registration) {
  if (is_broken(registration)) return true;
  auto* ticket = as<Ticket>(as<Ephemeron>(registration)->datum);
  if (ticket->guardian == kFalse) return true;
  if (!is_broken(ticket->guardian)) return false;
  ticket->representative = kFalse;  // Or the ticket's finalizer would save it once more.
  return true;
}

}  // namespace

Value take_from_guardian(Heap& heap, Value queue) {
  if (car(queue) == kFalse) return kFalse;
  auto* ticket = as<Ticket>(car(queue));
  heap.store(queue, pair_of(queue)->car, std::exchange(ticket->next, kFalse));
  return std::exchange(ticket->representative, kFalse);
}

Housekeeper::Housekeeper(Heap& heap, Stack& stack)
    : heap_(heap),
      stack_(stack),
      weak_tables_(heap.tables(Table::kWeakTables)),
      registrations_(heap, heap.cons(kFalse, kNil)) {
  if (tally_weak_roots_add(heap.tally(), note_collection, this) != TALLY_OK) fail_out_of_memory();
}

Housekeeper::~Housekeeper() { tally_weak_roots_remove(heap_.tally(), note_collection, this); }

void Housekeeper::note_collection(tally_visitor* visitor, void* data) {
  Housekeeper& self = *static_cast<Housekeeper*>(data);
  const bool is_young = tally_visitor_is_young(visitor);
  self.epoch_.any++;
  if (!is_young) self.epoch_.full++;
  self.stack_.interrupt();

  auto& tables = self.weak_tables_;
  const auto first = tables.begin() + static_cast<std::ptrdiff_t>(is_young ? self.old_weak_tables_ : 0);
  tally_visit_values(visitor, std::to_address(first), static_cast<std::size_t>(tables.end() - first));
  tables.erase(std::remove(first, tables.end(), Value{}), tables.end());
  self.old_weak_tables_ = tables.size();
}

void Housekeeper::watch_weak_table(const Root& table) {
  try {
    weak_tables_.push_back(table);
  } catch (const std::bad_alloc&) {
    tally_collect(heap_.mutator(), TALLY_COLLECT_COMPACT);
    weak_tables_.push_back(table);
  }
}

void Housekeeper::guard(const Value& guardian, const Value& object, const Value& representative) {
  if (!is_reference(object)) return;  // It never dies.
  auto* fresh = allocate<Ticket>(heap_.mutator(), Type::kTicket);
  *fresh = {fresh->header, representative, guardian, kFalse};
  const Root ticket(heap_, value_of(fresh));
  const Value registration = make_ephemeron(heap_, Type::kEphemeron, object, ticket);
  const Root link(heap_, heap_.cons(registration, cdr(registrations_)));
  heap_.collecting_if_refused(
      [&] { return tally_finalizer_add(heap_.mutator(), as<Ticket>(ticket), deliver, nullptr); });
  heap_.store(registrations_, pair_of(registrations_)->cdr, link);
  new_registrations_++;
}

void Housekeeper::tidy() {
  const bool after_full = epoch_.full != full_when_tidied_;
  if (after_full) shrink_tables();
  // Collections that the shrinking caused call for no more of it, or a full heap would keep the program here.
  full_when_tidied_ = epoch_.full;
  stack_.end_interrupt();
  tally_finalizers_run(heap_.mutator(), SIZE_MAX);
  drop_spent_registrations(after_full ? SIZE_MAX : new_registrations_);
  new_registrations_ = 0;
}

// A collection on the way can only move a table toward the front, so this order misses none.
void Housekeeper::shrink_tables() {
  bool has_room = true;
  for (std::size_t left = weak_tables_.size(); (left = std::min(left, weak_tables_.size())) > 0; left--) {
    const Root table(heap_, weak_tables_[left - 1]);
    as<HashTable>(table)->drop_broken(epoch_);
    has_room = has_room && try_shrink_table(heap_, table);
  }
  try {
    heap_.symbols().shrink();
    if (weak_tables_.size() < weak_tables_.capacity() / 8) weak_tables_.shrink_to_fit();
  } catch (const std::bad_alloc&) {
    return;  // The larger table serves until the next full collection.
  }
}

void Housekeeper::drop_spent_registrations(std::size_t most) {
  for (Value last = registrations_; most > 0 && cdr(last) != kNil; most--) {
    if (retire(car(cdr(last)))) {
      heap_.store(last, pair_of(last)->cdr, cdr(cdr(last)));
    } else {
      last = cdr(last);
    }
  }
}

}  // namespace scheme
