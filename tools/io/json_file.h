// The runtime's JSON writer on a stream, and the shapes that every document of the tool has.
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

// The first members of a document.
void write_format(auto& json, std::string_view name) {
  json.key("format").value(name);
  json.key("version").value(1);
}

// Writes the member `name`: an array with an object for each item, whose members `write` gives.
void write_objects(auto& json, std::string_view name, const auto& items, const auto& write) {
  json.key(name).array([&] {
    for (const auto& item : items) json.object([&] { write(item); });
  });
}

}  // namespace tally::tool
