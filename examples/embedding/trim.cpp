// Raising the limit on demand, and giving the memory back.
#include <cstdio>
#include <tally/guest.hpp>

struct Buffer {
  tally_header header;
};

int main(int argc, char** argv) {
  tally::Options options;
  if (!options.parse(argc, argv)) return 2;
  tally::Heap heap(options);
  if (!heap) return 2;
  auto type = heap.register_type<Buffer>({.name = "buffer"});
  tally::Mutator self(heap);
  const auto show = [&] { std::printf("%d MiB\n", static_cast<int>(heap.stats().heap.committed_bytes >> 20)); };

  if (!tally::set_limit(heap, 8 << 20)) return 1;
  tally::OutOfMemoryHandler grow(heap, [&](const tally_oom_info& info) {
    return info.limit_bytes < 100 << 20 && tally::set_limit(heap, 2 * info.limit_bytes);
  });
  if (self.make(type, 20 << 20) == nullptr) return 1;
  show();
  tally::trim(self);
  show();
}

/* Prints:
20 MiB
0 MiB
*/
