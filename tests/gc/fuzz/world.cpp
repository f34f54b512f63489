#include "gc/fuzz/world.h"

namespace tally::fuzz {
namespace {

// A VM's listener may not read objects. This one does, as one allocation can run several collections and only here
// can the moves of each be seen.
void follow(const tally_gc_event* event, void* data) {
  if (event->event != TALLY_EVENT_COLLECTION_END) return;
  World& world = *static_cast<World*>(data);
  const std::lock_guard lock(world.mutex);
  world.model.follow_collection(*event);
}

}  // namespace

void visit_roots(tally_visitor* visitor, void* roots) {
  for (Root* root : *static_cast<std::vector<Root*>*>(roots)) {
    (root->kind == WordKind::kRef ? tally_visit_refs : tally_visit_values)(visitor, &root->variable, 1);
  }
}

World::World(const test::Flags& flags, const Encoding& chosen_encoding)
    : encoding(chosen_encoding), heap(test::make_heap(flags)), model(heap.get(), encoding) {
  if (encoding.description) test::require(tally_encoding_set(heap.get(), &*encoding.description) == TALLY_OK);
  for (const Layout& layout : layouts()) test::require(tally_type_register(heap.get(), &layout.info) != 0);
  for (int i = 0; i < 12; ++i) {
    const WordKind kind = i % 2 == 0 ? WordKind::kRef : WordKind::kValue;
    handles.push_back(&model.add_root(kind));
    globals.push_back(&model.add_root(kind));
    chains.push_back(&model.add_root(kind));
  }
  for (std::vector<Root*>* roots : {&globals, &chains}) {
    test::require(tally_roots_add(heap.get(), visit_roots, roots) == TALLY_OK);
  }
  test::require(tally_listener_add(heap.get(), follow, this) == TALLY_OK);
}

}  // namespace tally::fuzz
