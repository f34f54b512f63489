#include "text/input.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "vm/error.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

// Tally shrinks the heap of a program that waits here for long.
ssize_t read_outside_heap(tally_mutator* mutator, int file, std::span<char> room) {
  tally_leave(mutator);
  const ssize_t got = read(file, room.data(), room.size());
  const int error = errno;
  tally_enter(mutator);
  errno = error;
  return got;
}

}  // namespace

bool Input::read_more(std::size_t count) {
  if (cursor_.file == nullptr) return false;
  if (cursor_.file == stdin) std::fflush(stdout);  // Shows a prompt before the wait for its answer.
  cursor_.end -= cursor_.position;
  std::memmove(buffer_.data(), buffer_.data() + cursor_.position, cursor_.end);
  cursor_.position = 0;
  while (cursor_.end < count) {
    const ssize_t got = read_outside_heap(cursor_.reader, fileno(cursor_.file), buffer_.subspan(cursor_.end));
    if (got < 0) fail_on_file("cannot read");
    if (got == 0) return false;
    cursor_.end += static_cast<std::size_t>(got);
  }
  return true;
}

char32_t Input::next_byte() {
  const char32_t byte = peek_byte();
  if (byte != kEnd) cursor_.position++;
  return byte;
}

char32_t Input::decode(std::size_t& length) {
  const char32_t lead = peek_byte();
  length = lead == kEnd ? 0 : 1;
  if (lead < 0x80 || lead == kEnd) return lead;
  fill(utf8_length(static_cast<unsigned char>(lead)));
  std::string_view unread(buffer_.data() + cursor_.position, cursor_.end - cursor_.position);
  const char32_t code = take_utf8(unread);
  length = cursor_.end - cursor_.position - unread.size();
  return code;
}

char32_t Input::peek() {
  std::size_t length = 0;
  return decode(length);
}

char32_t Input::next() {
  std::size_t length = 0;
  const char32_t code = decode(length);
  cursor_.position += length;
  const bool is_lone_return = code == '\r' && cursor_.position < cursor_.end && buffer_[cursor_.position] != '\n';
  if (code == '\n' || is_lone_return) cursor_.line++;
  return code;
}

bool Input::is_ready() const {
  if (cursor_.file == nullptr || cursor_.position < cursor_.end) return true;
  pollfd request = {.fd = fileno(cursor_.file), .events = POLLIN, .revents = 0};
  return poll(&request, 1, 0) > 0;
}

std::string checked_path(std::string path) {
  if (!path.contains('\0')) return path;
  throw Failure{.message = "a file's name cannot have a null character", .kind = ErrorKind::kFile};
}

File open_file(Heap& heap, const std::string& path, const char* mode) {
  std::FILE* file = std::fopen(checked_path(path).c_str(), mode);
  if (file == nullptr && (errno == EMFILE || errno == ENFILE)) {
    tally_collect(heap.mutator(), TALLY_COLLECT_FULL);  // Dropped ports may hold the descriptors.
    file = std::fopen(path.c_str(), mode);
  }
  if (file == nullptr) fail_on_file("cannot open " + path);
  return {file, std::fclose};
}

std::string read_whole_file(Heap& heap, const std::string& path) {
  const File file = open_file(heap, path, "rb");
  std::string text;
  std::array<char, BUFSIZ> block;
  while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    const std::size_t bytes = std::fread(block.data(), 1, block.size(), file.get());
    if (text.size() + bytes > kMaxTextBytes) {
      throw Failure{.message = path + " is longer than 64 MiB", .kind = ErrorKind::kFile};
    }
    text.append(block.data(), bytes);
  }
  if (std::ferror(file.get()) != 0) fail_on_file("cannot read " + path);
  return text;
}

void fail_on_file(const std::string& action) {
  throw Failure{.message = action + ": " + std::generic_category().message(errno), .kind = ErrorKind::kFile};
}

}  // namespace scheme
