#include "input/heaptrack_reader.h"

#include <algorithm>
#include <optional>

#include "input/heaptrack_fields.h"
#include "io/errors.h"
#include "io/line_blocks.h"

namespace tally::tool {
namespace {

constexpr std::uint64_t kNewestVersion = 3;
constexpr std::uint64_t kFirstVersionWithSizedStrings = 3;
constexpr std::uint64_t kReleaseWithoutVersionField = 0x10200;  // It wrote version 1.
constexpr std::uint64_t kNoShape = ~std::uint64_t{0};
constexpr auto kNoOrigin = static_cast<OriginId>(~0U);

// An `a` record. Events name these, so blocks of one size and stack cannot be told apart, and a free is taken to be of
// the newest of them.
struct Shape {
  std::uint64_t size = 0;
  OriginId origin{};
  std::int64_t live = 0;
};

// Of a shape's live blocks, how many are older than the window, and how many newer.
struct Outsiders {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
};

struct StackFacts {
  OriginId origin = kNoOrigin;
  std::uint32_t depth = 0;
};

class HeaptrackReader {
 public:
  HeaptrackReader(const ReadOptions& options, Trace& trace, EventStream& events)
      : options_(options), trace_(trace), events_(events), has_window_(options.window != Window{}) {
    trace.run.format = Run::Format::kHeaptrack;
  }

  void read(InputFile& file) {
    read_records(file);
    trace_.run.duration = time_;
    trace_.run.events = event_count_;
  }

 private:
  void read_records(InputFile& file) {
    LineBlocks blocks(file);
    try {
      for (std::string_view block; !has_stopped_ && !(block = blocks.next()).empty();) read_lines(block);
      if (has_stopped_) return;
      if (blocks.met_long_line()) bad_record("the line is longer than {} MiB", LineBlocks::kLongestLine >> 20);
      if (version_ == 0) bad_record("there is no version record");
    } catch (const BadRecord& bad) {
      if (!has_header_) fail("{} is neither a Tally trace nor a heaptrack file (line {})", file.path(), line_);
      fail("{}: line {}: {}", file.path(), line_, bad.reason);
    }
    // Heaptrack ends with a time stamp, which shows a cut that fell between two lines.
    const bool lacks_last_stamp = stamped_events_ && *stamped_events_ != event_count_;
    const bool has_part_line = blocks.rest().find_first_not_of(" \t\r") != std::string_view::npos;
    trace_.run.is_complete = !(file.is_cut() || has_part_line || lacks_last_stamp);
  }

  void read_lines(std::string_view block) {
    block_end_ = block.data() + block.size();
    for (Fields fields(block.data()); fields.position() != block.end(); fields.next_line(), ++line_) {
      const char letter = fields.letter();
      if (letter == '+' || letter == '-') {
        read_event(letter == '+', fields.number());
      } else if (letter == 't' && version_ != 0) {
        read_stack(fields);
      } else {
        fields = read_definition(letter, fields);  // By value, so that the loop keeps its position in a register.
        if (has_stopped_) return;
      }
    }
  }

  // It does not branch on `is_allocation`, which is hard to predict.
  [[gnu::always_inline]] void read_event(bool is_allocation, std::uint64_t id) {
    Shape& shape = shapes_[checked(id, shapes_.size(), "allocation")];
    const std::uint64_t if_allocation = -std::uint64_t{is_allocation};
    shape.live += is_allocation ? 1 : -1;
    volume_ += shape.size & if_allocation;
    if (shape.live < 0) bad_record("allocation {:x} is freed more often than it was made", std::uint64_t{id});
    if (volume_ > kMostVolume) bad_record("the sizes add up to more than 2^61 bytes");
    const bool is_temporary = (id == last_allocated_) & !is_allocation;
    last_allocated_ = id | ~if_allocation;
    ++event_count_;
    if (has_window_ && !is_in_window(is_allocation, id)) return;

    // The fields that this format lacks stay zero in the stream's batch.
    BlockEvent& event = events_.add();
    event.kind = is_allocation ? BlockEvent::Kind::kAllocate : BlockEvent::Kind::kFree;
    event.space = Space::kMalloc;
    event.is_temporary = is_temporary;
    event.origin = shape.origin;
    event.blocks = 1;
    event.bytes = static_cast<std::int64_t>(shape.size);
    event.size = shape.size;
    event.time = time_;
  }

  [[gnu::noinline]] bool is_in_window(bool is_allocation, std::uint64_t id) {
    Outsiders& outsiders = outsiders_.grow_to(id);
    if (is_allocation) {
      if (options_.window.holds(time_, 0)) return true;
      ++(time_ < options_.window.from ? outsiders.before : outsiders.after);
      return false;
    }
    if (outsiders.after == 0 && static_cast<std::uint64_t>(shapes_[id].live) >= outsiders.before) return true;
    --(outsiders.after != 0 ? outsiders.after : outsiders.before);
    return false;
  }

  [[gnu::noinline]] Fields read_definition(char letter, Fields fields) {
    if (version_ == 0 && letter != 'v' && letter != '#' && letter != '\n') bad_record("the version must come first");
    switch (letter) {
      case 'a':
        read_shape(fields);
        break;
      case 'i':
        read_frame(fields);
        break;
      case 's':
        names_.push_back(trace_.names.intern(kept_text(fields, version_ >= kFirstVersionWithSizedStrings)));
        break;
      case 'c':
        stamped_events_ = event_count_;
        set_time(product(fields.number(), kMillisecond));
        break;
      case 'R':
        set_rss(product(fields.number(), page_bytes_));
        break;
      case 'v':
        read_version(fields);
        break;
      case 'X':
        read_command_line(fields);
        break;
      case 'I':
        page_bytes_ = fields.number();
        std::ignore = fields.text();
        break;
      case 'S':
        read_suppression(fields);
        break;
      case 'A':
        trace_.run.began_mid_run = true;
        break;
      case 'x':
      case 'm':
        bad_record(
            "this is a raw heaptrack file. Interpret it first, where it was recorded: "
            "zstd -dc RAW | /usr/lib/heaptrack/libexec/heaptrack_interpret | zstd >TRACE");
      case '#':
        std::ignore = fields.text();
        break;
      case '\n':
        break;
      default:
        bad_record("no record begins with byte {:#04x}", static_cast<unsigned char>(letter));
    }
    return fields;
  }

  void read_version(Fields& fields) {
    if (has_header_) bad_record("a second recording begins here; give each its own file");
    if (*fields.position() != ' ') bad_record("a space is missing");
    const std::uint64_t release = fields.number();
    has_header_ = true;
    version_ = !fields.at_end() ? fields.number() : release == kReleaseWithoutVersionField ? 1 : 0;
    if (version_ == 0 || version_ > kNewestVersion) {
      bad_record("heaptrack's file version {} is too {}: versions 1 to {} can be read", version_,
                 version_ == 0 ? "old" : "new", kNewestVersion);
    }
  }

  void read_frame(Fields& fields) {
    Frame frame{.address = fields.number(), .first_symbol = static_cast<std::uint32_t>(trace_.symbols.size())};
    const NameId path = name(fields);
    ModuleId& module = modules_.grow_to(path);
    if (module == ModuleId::kNone && path != NameId::kNone) module = trace_.modules.add({path, ""});
    frame.module = module;
    while (!fields.at_end()) {
      if (++frame.symbol_count > kMostInlined) bad_record("a frame has more than {} inlined calls", kMostInlined);
      Symbol& symbol = trace_.symbols.emplace_back(Symbol{.function = name(fields)});
      if (fields.at_end()) break;
      symbol.file = name(fields);
      symbol.line = static_cast<std::uint32_t>(fields.number());
    }
    trace_.frames.add(frame);
  }

  // A parent must be defined first, which rules out cycles.
  [[gnu::always_inline]] void read_stack(Fields& fields) {
    const auto frame = static_cast<FrameId>(checked(fields.number(), trace_.frames.size(), "frame"));
    const auto parent = static_cast<StackId>(checked(fields.number(), trace_.stacks.size(), "parent stack"));
    const std::uint32_t depth = stacks_[parent].depth + 1;
    if (depth > kDeepestStack) bad_record("a stack is more than {} frames deep", kDeepestStack);
    trace_.stacks.add({frame, parent});
    stacks_.add({.depth = depth});
  }

  void read_shape(Fields& fields) {
    const std::uint64_t size = product(fields.number(), 1);
    const auto stack = static_cast<StackId>(checked(fields.number(), trace_.stacks.size(), "stack"));
    OriginId& origin = stacks_[stack].origin;
    if (origin == kNoOrigin) origin = trace_.origins.add({.stack = stack});
    shapes_.add({.size = size, .origin = origin});
  }

  // Heaptrack 1.4 writes these with a length, and reads them without.
  void read_suppression(Fields& fields) {
    const bool is_sized = !fields.at_end() && std::isxdigit(static_cast<unsigned char>(*fields.position())) != 0;
    trace_.run.suppressions.emplace_back(kept_text(fields, is_sized));
  }

  std::string_view kept_text(Fields& fields, bool is_sized) {
    const std::string_view text = is_sized ? fields.sized_text() : fields.text();
    kept_text_bytes_ += text.size();
    if (kept_text_bytes_ > trace::kMostKeptTextBytes) bad_record("its names add up to more than 256 MiB");
    return text;
  }

  // Heaptrack copies up to 4 KiB of the command line, newlines and all, and writes the `I` record straight after it.
  void read_command_line(Fields& fields) {
    constexpr std::size_t kReach = 4096 + 16;
    std::string& command_line = trace_.run.command_line = fields.text();
    const std::string_view ahead = std::string_view(fields.position(), block_end_).substr(0, kReach);
    const std::size_t more = ahead.find("\nI ");
    while (more != std::string_view::npos && fields.position() < ahead.data() + more) {
      const char* line = fields.position() + 1;
      fields = Fields(line);
      command_line.append("\n").append(line, std::to_address(fields.text().end()));
      ++line_;
    }
    while (command_line.ends_with('\n')) command_line.pop_back();  // Blank lines between the records.
  }

  void set_time(Nanoseconds time) {
    has_stopped_ = time > options_.until;
    time_ = std::max(time_, std::min(time, options_.until));
  }

  void set_rss(std::uint64_t bytes) {
    trace_.run.peak_rss_bytes = std::max(trace_.run.peak_rss_bytes, bytes);
    events_.announce(&Listener::on_rss, time_, bytes);
  }

  NameId name(Fields& fields) { return names_[checked(fields.number(), names_.size(), "string")]; }

  static std::uint64_t checked(std::uint64_t id, std::size_t count, const char* what) {
    if (id >= count) [[unlikely]] {
      bad_record("{} {:x} is not defined before this line", what, std::uint64_t{id});
    }
    return id;
  }

  static std::uint64_t product(std::uint64_t number, std::uint64_t unit) {
    if (__uint128_t{number} * unit > kMostVolume) bad_record("the number {:x} is absurdly large", number);
    return number * unit;
  }

  const ReadOptions& options_;
  Trace& trace_;
  EventStream& events_;
  const bool has_window_;
  std::vector<NameId> names_{NameId::kNone};  // By the file's string ids.
  Table<NameId, ModuleId> modules_;
  Table<StackId, StackFacts> stacks_{1};
  Table<std::uint64_t, Shape> shapes_;
  Table<std::uint64_t, Outsiders> outsiders_;
  std::uint64_t event_count_ = 0;
  std::uint64_t line_ = 1;
  std::uint64_t version_ = 0;
  std::uint64_t page_bytes_ = 4096;
  std::uint64_t last_allocated_ = kNoShape;
  std::uint64_t volume_ = 0;
  std::uint64_t kept_text_bytes_ = 0;
  const char* block_end_ = nullptr;
  std::optional<std::uint64_t> stamped_events_;  // The events before the latest time stamp.
  Nanoseconds time_ = 0;
  bool has_header_ = false;
  bool has_stopped_ = false;
};

}  // namespace

void read_heaptrack(InputFile& file, const ReadOptions& options, Trace& trace, EventStream& events) {
  HeaptrackReader(options, trace, events).read(file);
}

}  // namespace tally::tool
