// A pin, an identity hash, and finding objects without a reference.
#include <cstdio>
#include <tally/identity.hpp>
#include <tally/walk.hpp>

struct Buffer {
  tally_header header;
  char bytes[32];
};

int main() {
  tally::Heap heap;
  auto type = heap.register_type<Buffer>({.name = "buffer"});
  tally::Mutator self(heap);
  tally::Root buffer(self, self.make(type));
  if (buffer == nullptr) return 1;
  const auto hash = tally::identity_hash(buffer);

  if (tally::Pin pinned(self, buffer.get()); pinned) {
    tally::NativeScope native(self);  // Other threads may collect now.
    std::snprintf(pinned->bytes, sizeof pinned->bytes, "read from a socket");
  }
  self.collect(TALLY_COLLECT_COMPACT);
  std::printf("the same hash: %d\n", tally::identity_hash(buffer) == hash);
  std::printf("found from inside: %d\n", tally::find_object(self, &buffer->bytes[20]) == buffer);

  for (int i = 0; i < 10; i++) static_cast<void>(self.make(type));
  tally::walk(self, type, [](Buffer* live) { return std::printf("live: %s\n", live->bytes) > 0; });
}

/* Prints:
the same hash: 1
found from inside: 1
live: read from a socket
*/
