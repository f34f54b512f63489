// Heaptrack's interpreted format, version 3. It names everything before use, so the events come from a second read.
#include <array>

#include "export/formats.h"
#include "io/errors.h"
#include "io/input_file.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

constexpr std::uint64_t kPageBytes = 4096;
// A sample is written as the many blocks that it stands for, so a small trace could ask for an endless file.
constexpr std::int64_t kMostEstimatedBlocks = 1'000'000'000;

// Strings, frames and stacks. A place's id is its frame's in the file, and a node's id is its stack's.
void write_definitions(const CallTree& tree, Output& output) {
  Names strings;
  const auto string = [&](std::string_view text) {
    const std::size_t known = strings.size();
    const std::size_t id = index_of(strings.intern(text));
    if (id == known) {
      const std::string line = plain(text);
      output.print("s {:x} {}\n", line.size(), line);
    }
    return id;
  };
  for (const PlaceId id : tree.places().ids()) {
    if (id == PlaceId::kNone) continue;
    const Place& place = tree.places()[id];
    const std::size_t module = string(place.module);
    const std::size_t function = string(place.function);
    const std::size_t file = string(place.file);
    output.print("i {:x} {:x}", place.address != 0 ? place.address : index_of(id), module);
    if (function != 0 || file != 0) output.print(" {:x} {:x} {:x}", function, file, place.line);
    output.write("\n");
  }
  for (const NodeId id : tree.nodes().ids()) {
    if (id != NodeId::kRoot) output.print("t {:x} {:x}\n", index_of(tree.nodes()[id].place), index_of(tree.parent(id)));
  }
}

class HeaptrackEvents final : public Listener {
 public:
  HeaptrackEvents(const Profile& profile, const Table<OriginId, NodeId>& nodes, Output& output)
      : profile_(profile), nodes_(nodes), output_(output), newest_shapes_(nodes.size()) {
    // Heaptrack's reader takes many a free of id 0 for a temporary one, so that id stays unused.
    output_.write("a 0 0\n");
    shapes_.emplace_back();
  }

  void on_blocks(std::span<const BlockEvent> events) override {
    for (const BlockEvent& event : events) {
      if (event.kind > BlockEvent::Kind::kFree && !event.is_unjudged) continue;
      advance(event.time);
      if (event.blocks == 1) [[likely]] {
        apply(event, event.bytes, 1);
      } else {
        const std::int64_t larger = event.bytes % event.blocks;  // So that the sizes add up to the estimate.
        apply(event, event.bytes / event.blocks, event.blocks - larger);
        if (larger != 0) apply(event, event.bytes / event.blocks + 1, larger);
      }
    }
  }

  void on_rss(Nanoseconds time, std::uint64_t bytes) override {
    advance(time);
    output_.print("R {:x}\n", bytes / kPageBytes);
  }

  // To heaptrack, all that is left is a leak. So garbage and suppressed leaks are freed here.
  void on_end(const Trace& trace) override {
    advance(trace.run.duration);
    std::vector<bool> is_suppressed(profile_.trace.stacks.size());
    for (const OriginId origin : profile_.costs.ids()) {
      if (profile_.costs[origin].suppressed != 0) is_suppressed[index_of(profile_.trace.origins[origin].stack)] = true;
    }
    for (const Shape& shape : shapes_) {
      write_lines('-', shape, is_suppressed[index_of(shape.stack)] ? shape.live : shape.unjudged);
    }
    output_.print("c {:x}\n", milliseconds_);
  }

 private:
  // An `a` record. A block keeps its stack when its owner changes, so shapes go by stack and not by origin.
  struct Shape {
    std::int64_t size = -1;
    std::int64_t live = 0;
    std::int64_t unjudged = 0;
    StackId stack{};
    std::uint8_t line_length = 0;
    std::array<char, 11> line{};  // Of its events: "+ ID\n".
  };
  struct ShapeKey {
    std::int64_t size;
    std::uint64_t stack;
    bool operator==(const ShapeKey&) const = default;
  };

  void advance(Nanoseconds time) {
    if (time / kMillisecond <= milliseconds_) return;
    milliseconds_ = time / kMillisecond;
    output_.print("c {:x}\n", milliseconds_);
  }

  [[gnu::always_inline]] void apply(const BlockEvent& event, std::int64_t size, std::int64_t count) {
    std::uint32_t& id = newest_shapes_[event.origin];
    if (shapes_[id].size != size) id = find_shape(event.origin, size);
    Shape& shape = shapes_[id];
    if (event.is_unjudged) {
      shape.unjudged += count;
      return;
    }
    const bool allocates = event.kind == BlockEvent::Kind::kAllocate;
    shape.live += allocates ? count : -count;
    write_lines(allocates ? '+' : '-', shape, count);
  }

  std::uint32_t find_shape(OriginId origin, std::int64_t size) {
    const StackId stack = profile_.trace.origins[origin].stack;
    const auto [entry, is_new] = shape_ids_.try_emplace({size, index_of(stack)}, shapes_.size());
    if (is_new) {
      Shape& shape = shapes_.emplace_back(Shape{.size = size, .stack = stack});
      shape.line_length = fmt::format_to_n(shape.line.data(), shape.line.size(), "+ {:x}\n", entry->second).size;
      output_.print("a {:x} {:x}\n", size, index_of(nodes_[origin]));
    }
    return entry->second;
  }

  [[gnu::always_inline]] void write_lines(char sign, const Shape& shape, std::int64_t count) {
    std::string& text = output_.buffer();
    for (; count > 0; --count) {
      text.append(shape.line.data(), shape.line_length);
      text[text.size() - shape.line_length] = sign;
      output_.drain_if_full();
    }
  }

  const Profile& profile_;
  const Table<OriginId, NodeId>& nodes_;
  Output& output_;
  std::vector<Shape> shapes_;
  HashMap<ShapeKey, std::uint32_t> shape_ids_;
  Table<OriginId, std::uint32_t> newest_shapes_;  // Most origins have one size, so this spares most look-ups.
  std::uint64_t milliseconds_ = 0;
};

}  // namespace

void export_heaptrack(const Request& request, Output& output) {
  require_rereadable(request.trace_path, "the export to heaptrack");
  const Profile profile = request.load();
  const Run& run = profile.trace.run;
  if (run.is_aggregate)
    fail("{} is an aggregate trace, and heaptrack's format needs single blocks", request.trace_path);
  if (run.sample_bytes != 0 && profile.selected.allocations > kMostEstimatedBlocks) {
    fail("the samples stand for {} blocks, each a line in heaptrack's format; select at most {} with --from and --to",
         count_text(profile.selected.allocations), count_text(kMostEstimatedBlocks));
  }

  output.print("v 10400 3\nX {}\nI {:x} 0\n", plain(run.command_line), kPageBytes);
  if (run.began_mid_run) output.write("A\n");
  for (const std::string& note : caveats(request, profile)) output.print("# {}\n", note);
  CallTree tree(request.stacks);
  const Table<OriginId, NodeId> nodes = tree.add(profile.trace);
  write_definitions(tree, output);
  HeaptrackEvents events(profile, nodes, output);
  request.replay(profile, {&events});
}

}  // namespace tally::tool
