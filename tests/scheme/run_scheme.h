// Runs tally-scheme as a user would.
#pragma once

#include <ostream>
#include <string>

namespace tally::test {

struct Outcome {
  int status = 0;  // 128 plus the signal, if one ended the program.
  std::string out = {}, err = {};

  bool operator==(const Outcome&) const = default;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// `arguments` are shell words. The program starts in `folder`, and reads `input`.
Outcome run_scheme(const std::string& folder, const std::string& arguments, const std::string& input = "");

// Runs `source` as the file "p.scm" of an empty folder.
Outcome run_source(const std::string& source, const std::string& flags = "", const std::string& input = "");

}  // namespace tally::test
