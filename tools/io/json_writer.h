#pragma once

#include <cstdio>
#include <string_view>

#include "stats/json_writer.h"

namespace tally::tool {

struct JsonFile {
  JsonFile(std::FILE* stream) : file(stream) {}
  void append(std::string_view text) const { fwrite_unlocked(text.data(), 1, text.size(), file); }
  void end_document() const { putc_unlocked('\n', file); }

  std::FILE* file;
};

// Writes to a stream, so that a list of a million stacks needs no memory. A newline follows the outermost value.
using JsonWriter = BasicJsonWriter<JsonFile>;

}  // namespace tally::tool
