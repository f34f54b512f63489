#include "commands/command.h"

#include <algorithm>
#include <optional>

#include "api/options_values.h"

namespace tally::tool {
namespace {

using Parser = std::optional<std::uint64_t> (*)(std::string_view, std::uint64_t, std::uint64_t);

std::function<void(const std::string&)> parse_into(std::uint64_t& target, Parser parse, std::string_view expected) {
  return [&target, parse, expected](const std::string& text) {
    const std::optional<std::uint64_t> number = parse(text, 0, std::uint64_t{1} << 62);
    if (!number) wrong_usage("'{}' is not {}", text, expected);
    target = *number;
  };
}

}  // namespace

Option& Usage::add(std::string names, std::string value, std::string help,
                   std::function<void(const std::string&)> set) {
  return options.emplace_back(
      Option{std::move(names), std::move(value), std::move(help), std::move(set), false, group_});
}

Option& Usage::argument(std::string label, std::string help, std::string& target) {
  Option& option = text(std::move(label), "", std::move(help), target);
  option.is_required = true;
  return option;
}

Option& Usage::flag(std::string names, std::string help, bool& target) {
  return add(std::move(names), "", std::move(help), [&target](const std::string&) { target = true; });
}

Option& Usage::text(std::string names, std::string value, std::string help, std::string& target) {
  return add(std::move(names), std::move(value), std::move(help),
             [&target](const std::string& text) { target = text; });
}

Option& Usage::list(std::string names, std::string value, std::string help, std::vector<std::string>& target) {
  return add(std::move(names), std::move(value), std::move(help),
             [&target](const std::string& text) { target.push_back(text); });
}

Option& Usage::count(std::string names, std::string help, std::uint64_t& target) {
  return add(std::move(names), "N", std::move(help), parse_into(target, parse_count, "a whole number"));
}

Option& Usage::time(std::string names, std::string help, std::uint64_t& target) {
  return add(std::move(names), "TIME", std::move(help),
             parse_into(target, parse_duration, "a time such as 250ms, 1.5s or 2min"));
}

Option& Usage::choice(std::string names, const std::vector<std::string>& choices, std::string help,
                      std::string& target) {
  std::string all;
  for (const std::string& choice : choices) all.append(all.empty() ? "" : "|").append(choice);
  return add(std::move(names), all, std::move(help), [&target, choices, all](const std::string& text) {
    if (!std::ranges::contains(choices, text)) wrong_usage("'{}' is not one of {}", text, all);
    target = text;
  });
}

}  // namespace tally::tool
