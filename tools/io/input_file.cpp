#include "io/input_file.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <new>

#include "io/errors.h"

namespace tally::tool {

class Decompressor {
 public:
  struct Step {
    std::size_t read = 0;
    std::size_t written = 0;
    const char* error = nullptr;
  };

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;
  virtual Step step(std::string_view in, std::span<char> out) = 0;

  bool inside_frame = true;  // A file may hold several frames, end to end.
};

namespace {

constexpr std::size_t kBufferBytes = 64 << 10;
constexpr std::size_t kStartBytes = 64;

// It may begin with a skippable frame, as `pzstd`'s files do.
bool is_zstd(std::string_view start) {
  std::uint32_t magic = 0;
  start.copy(reinterpret_cast<char*>(&magic), sizeof magic);
  return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

class Zstd final : public Decompressor {
 public:
  Zstd() {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDStream(stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t result = ZSTD_decompressStream(stream_, &to, &from);
    if (from.pos + to.pos != 0) inside_frame = result != 0;
    return {from.pos, to.pos, ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : nullptr};
  }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
};

class Gzip final : public Decompressor {
 public:
  Gzip() {
    constexpr int kExpectGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kExpectGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    Step step{in.size() - stream_.avail_in, out.size() - stream_.avail_out};
    if (result == Z_BUF_ERROR) return step;  // It only lacks input.
    inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (result != Z_OK) {
      step.error = stream_.msg != nullptr ? stream_.msg : zError(result);
    }
    return step;
  }

 private:
  z_stream stream_{};
};

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)), buffer_(kBufferBytes, '\0') {
  file_.reset(path_ == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path_.c_str(), "r"));
  struct stat status{};
  if (file_ == nullptr || fstat(fileno(file_.get()), &status) != 0) fail_with_errno("open", path_);
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  refill();
  begin_decoding();
}

InputFile::InputFile(std::string name, std::string_view bytes)
    : path_(std::move(name)), offset_(bytes.size()), stored_(bytes) {
  begin_decoding();
}

void InputFile::begin_decoding() {
  if (is_zstd(stored_)) decompressor_ = std::make_unique<Zstd>();
  if (stored_.starts_with("\x1f\x8b")) decompressor_ = std::make_unique<Gzip>();
  start_.resize(kStartBytes);
  start_.resize(decode(start_));
}

InputFile::~InputFile() = default;

std::size_t InputFile::skip_byte_order_mark() {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return start_given_ = start_.starts_with(kMark) ? kMark.size() : 0;
}

std::size_t InputFile::read(std::span<char> out) {
  const std::size_t copied = start_.copy(out.data(), out.size(), start_given_);
  start_given_ += copied;
  return copied + decode(out.subspan(copied));
}

bool InputFile::is_cut() const { return decompressor_ != nullptr && decompressor_->inside_frame; }

std::size_t InputFile::decode(std::span<char> out) {
  std::size_t filled = 0;
  while (filled < out.size()) {
    if (stored_.empty() && file_ != nullptr) refill();
    Decompressor::Step step;
    if (decompressor_ != nullptr) {
      step = decompressor_->step(stored_, out.subspan(filled));
    } else {
      step.read = step.written = stored_.copy(&out[filled], out.size() - filled);
    }
    stored_.remove_prefix(step.read);
    if (step.error != nullptr) {
      fail("{}: the compressed data is damaged near byte {}: {}", path_, offset_ - stored_.size(), step.error);
    }
    if (step.read + step.written == 0) break;
    filled += step.written;
  }
  return filled;
}

void InputFile::refill() {
  stored_ = {buffer_.data(), std::fread(buffer_.data(), 1, buffer_.size(), file_.get())};
  if (std::ferror(file_.get()) != 0) fail_with_errno("read", path_);
  offset_ += stored_.size();
  if (stored_.empty()) return progress_.erase();
  progress_.show(offset_, size_);
}

void require_rereadable(const std::string& path, std::string_view purpose) {
  struct stat status{};
  if (path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    wrong_usage("{} reads the trace twice, so it needs a file and not a pipe", purpose);
  }
}

void require_other_file(const std::string& output, const std::string& input, std::string_view noun) {
  struct stat from{};
  struct stat to{};
  const bool is_file =
      (input == "-" ? fstat(STDIN_FILENO, &from) : stat(input.c_str(), &from)) == 0 && S_ISREG(from.st_mode);
  if (is_file && output != "-" && stat(output.c_str(), &to) == 0 && from.st_dev == to.st_dev &&
      from.st_ino == to.st_ino) {
    wrong_usage("{} is the {} itself; name another file to write", output, noun);
  }
}

}  // namespace tally::tool
