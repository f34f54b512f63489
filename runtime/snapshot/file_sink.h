#pragma once

#include <system_error>

#include "snapshot/writer.h"
#include "stats/output_file.h"

namespace tally::snapshot {

// Takes a snapshot's pieces to an open file.
class FileSink {
 public:
  explicit FileSink(OutputFile& file) noexcept : file_(file) {}

  [[nodiscard]] Callback<tally_snapshot_sink_fn> callback() noexcept { return {take, this}; }

  // For any result but kWritten.
  [[nodiscard]] OutputFile::Problem problem(Result result) const noexcept {
    return file_.problem(error_ ? tally::cause_of(error_) : cause_of(result));
  }

 private:
  static bool take(const char* bytes, std::size_t size, void* data) noexcept {
    auto& self = *static_cast<FileSink*>(data);
    self.error_ = self.file_.write({bytes, size});
    return !self.error_;
  }

  OutputFile& file_;
  std::error_code error_;
};

}  // namespace tally::snapshot
