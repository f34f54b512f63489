// The Lua and Scheme programs that are timed.
#pragma once

#include <string>
#include <vector>

#include "harness/process.h"

namespace tally::bench {

struct Program {
  std::string name;
  std::string arguments;  // For an interpreter, in a command.
  bool is_allocation_heavy = true;
};

std::vector<Program> lua_programs(double scale);
std::vector<Program> scheme_programs(double scale);
std::vector<Program> scheme_styles(double scale);

// Runs the program under each interpreter in turn, and fails unless they all print the same.
std::vector<Runs> race_interpreters(const std::vector<std::string>& interpreters, const Program& program,
                                    unsigned runs);

}  // namespace tally::bench
