// Exits with status 0 if a list is whole after a collection, and the books count only its links.
#include <tally/tally.hpp>

namespace {

struct Link {
  tally_header header;
  Link* next;
  int number;
};

}  // namespace

int main() {
  tally::Heap heap;
  if (!heap) return 1;
  const auto type = heap.register_type<Link>({.name = "link", .refs = TALLY_REF(Link, next)});
  const tally::Mutator self(heap);
  if (!type || !self) return 1;

  tally::Root<Link> list(self, nullptr);
  for (int number = 1; number <= 100; ++number) {
    Link* link = self.make(type);
    if (link == nullptr) return 1;
    link->next = list;
    link->number = number;
    if (number % 2 == 0) list = link;
  }
  self.collect(TALLY_COLLECT_COMPACT);

  int sum = 0;
  for (const Link* link = list; link != nullptr; link = link->next) sum += link->number;
  return sum == 2550 && heap.stats(type).live_objects == 50 ? 0 : 1;
}
