#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/progress_bar.h"

namespace tally::tool {

class Decompressor;

// The bytes of a file or pipe, with gzip or zstd undone. The contents decide which, never the name. "-" is standard
// input.
class InputFile {
 public:
  explicit InputFile(std::string path);
  // Reads `bytes`, which must outlive it, in place of a file. `name` is for messages.
  InputFile(std::string name, std::string_view bytes);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::string& path() const { return path_; }

  // The first bytes that `read` gives, for telling formats apart. Shorter than 64 only if the file is.
  [[nodiscard]] std::string_view start() const { return start_; }

  // For text, before the first `read`. Gives the length of the mark, or 0 if there is none.
  std::size_t skip_byte_order_mark();

  // Fills `out`, or as much as is left. Throws if the compressed data is damaged.
  [[nodiscard]] std::size_t read(std::span<char> out);

  // After the last `read`: whether the compressed data broke off.
  [[nodiscard]] bool is_cut() const;

 private:
  void begin_decoding();
  [[nodiscard]] std::size_t decode(std::span<char> out);
  void refill();

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};  // Null for bytes in memory.
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;  // Of the end of `stored_` in the file.
  std::string buffer_;
  std::string_view stored_;                     // What is left of `buffer_`.
  std::unique_ptr<Decompressor> decompressor_;  // Null for a plain file.
  std::string start_;
  std::size_t start_given_ = 0;
  ProgressBar progress_;
};

// Throws unless `path` is a regular file, which a second pass can read again. `purpose` names what needs that.
void require_rereadable(const std::string& path, std::string_view purpose);

// Throws if writing `output` would replace `input`, which a message calls `noun`.
void require_other_file(const std::string& output, const std::string& input, std::string_view noun);

}  // namespace tally::tool
