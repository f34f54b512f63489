// How a subcommand plugs in. It describes its options as data, so that only main.cpp pays for compiling CLI11.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/errors.h"

namespace tally::tool {

struct Option {
  std::string names;  // "-o,--output", or "TRACE" for a positional argument.
  std::string value;  // "FILE", for the help. Empty for a flag, and for a positional argument.
  std::string help;
  std::function<void(const std::string&)> set;  // Called for each occurrence. May throw through `wrong_usage`.
  bool is_required = false;
  std::string group = {};
  bool takes_many = false;  // For a positional argument.

  [[nodiscard]] bool is_positional() const { return !names.starts_with('-'); }
};

class Usage {
 public:
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Option> options;

  // The heading in the help for the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  Option& add(std::string names, std::string value, std::string help, std::function<void(const std::string&)> set);
  Option& argument(std::string label, std::string help, std::string& target);  // Positional and required.
  Option& flag(std::string names, std::string help, bool& target);
  Option& text(std::string names, std::string value, std::string help, std::string& target);
  Option& list(std::string names, std::string value, std::string help, std::vector<std::string>& target);
  Option& count(std::string names, std::string help, std::uint64_t& target);
  Option& time(std::string names, std::string help, std::uint64_t& target);
  Option& choice(std::string names, const std::vector<std::string>& choices, std::string help, std::string& target);

 private:
  std::string group_ = "Options";
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void describe(Usage& usage) = 0;  // Binds options to the command's members.
  virtual Status run() = 0;
};

// In the order of the help. A new subcommand adds its function to commands.cpp.
[[nodiscard]] std::vector<std::unique_ptr<Command>> make_commands();

}  // namespace tally::tool
