#include "snapshot/string_table.h"

#include "mem/metadata.h"
#include "stats/json_writer.h"

namespace tally::snapshot {

std::uint32_t StringTable::add(std::string_view name) noexcept {
  ran_out_ = ran_out_ || !try_grow([&] {
               names_.push_back({std::string(name), count_});
               numbers_.emplace(names_.back().text, count_);
             });
  return count_++;
}

void StringTable::write_label(std::string_view label, TextStream& out) {
  write_names_due(out);
  write(label, out);
}

bool StringTable::write_rest(TextStream& out) {
  write_names_due(out);
  return written_ == count_ && names_written_ == names_.size();
}

void StringTable::write_names_due(TextStream& out) {
  while (names_written_ < names_.size() && names_[names_written_].number == written_) {
    write(names_[names_written_++].text, out);
  }
}

void StringTable::write(std::string_view text, TextStream& out) {
  line_ = written_++ == 0 ? "" : ",\n";
  append_json_string(line_, text);
  out.put(line_);
}

}  // namespace tally::snapshot
