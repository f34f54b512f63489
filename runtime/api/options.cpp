// Finds the runtime flags in a command line or the environment, and words the errors.
#include "api/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/options_table.h"
#include "api/options_values.h"
#include "base/error.h"
#include "base/fork_gate.h"
#include "stats/text.h"

namespace tally {
namespace {

constexpr const char* kVariable = "TALLY_OPTIONS";
constexpr std::size_t kMaxShownLength = 80;  // Of a user's word in a message, so that the advice after it always fits.
constexpr std::size_t kMostValueBytes = 4096;  // The longest path that Linux takes.
constexpr std::size_t kMostVariableBytes = 64 << 10;

tally_status reject(const std::string& message) { return fail(TALLY_ERROR_INVALID, "%s", message.c_str()); }

std::string shown(std::string_view word) { return printable(word, kMaxShownLength); }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string advice_for_unknown(std::string_view name) {
  constexpr std::size_t kMaxTypos = 2;
  name = name.substr(0, kMaxShownLength);
  const auto distance = [name](const Flag& flag) { return edit_distance(name, flag.name); };
  const Flag& nearest = *std::ranges::min_element(all_flags(), {}, distance);
  if (distance(nearest) <= kMaxTypos) return fmt::format("did you mean --{}?", nearest.name);
  std::string advice = "the flags are";
  for (const Flag& flag : all_flags()) advice += fmt::format(" --{},", flag.name);
  advice.pop_back();
  return advice;
}

tally_status set_flag(tally_options& options, std::string_view name, FlagValue value) {
  const auto flag = std::ranges::find(all_flags(), name, &Flag::name);
  if (flag == all_flags().end()) {
    return reject(fmt::format("unknown flag --{}; {}", shown(name), advice_for_unknown(name)));
  }
  if (value && value->size() > kMostValueBytes) {
    return reject(fmt::format("the value of --{} is longer than {} bytes", name, kMostValueBytes));
  }
  if (flag->apply(options, value)) return TALLY_OK;
  if (!value) return reject(fmt::format("--{} needs a value after '=': expected {}", name, flag->expected));
  return reject(fmt::format("bad value '{}' for --{}: expected {}", shown(*value), name, flag->expected));
}

bool is_runtime_flag(std::string_view word) { return word.starts_with("--mem-") || word.starts_with("--gc-"); }

// `word` is "--name" or "--name=value".
tally_status take_word(tally_options& options, std::string_view word) {
  word.remove_prefix(2);
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) return set_flag(options, trim(word), std::nullopt);
  return set_flag(options, word.substr(0, equals), word.substr(equals + 1));
}

tally_status take_words(tally_options& options, std::string_view text) {
  if (text.size() > kMostVariableBytes) return reject(fmt::format("it is longer than {} bytes", kMostVariableBytes));
  const auto words = split_words(text);
  if (!words) return reject("a quote is never closed");
  for (const std::string& word : *words) {
    if (!is_runtime_flag(word)) {
      return reject(
          fmt::format("'{}' is no runtime flag: expected words such as --mem-limit=64M or --gc-log", shown(word)));
    }
    if (const tally_status status = take_word(options, word); status != TALLY_OK) return status;
  }
  return TALLY_OK;
}

tally_status take_environment(tally_options& options) {
  const char* text = secure_getenv(kVariable);  // Flags name files to write, so a setuid program must not read them.
  if (text == nullptr) return TALLY_OK;
  const tally_status status = take_words(options, text);
  return status == TALLY_OK ? status : fail(status, "in %s: %s", kVariable, tally_last_error());
}

bool ends_flags(std::string_view word) { return word.size() < 2 || word.front() != '-' || word == "--"; }

tally_status take_arguments(tally_options& options, int& argc, char** argv) {
  if (argc <= 1) return TALLY_OK;
  char** const end = argv + argc;
  char** const flags_end = std::find_if(argv + 1, end, ends_flags);
  for (const char* word : std::span(argv + 1, flags_end)) {
    if (!is_runtime_flag(word)) continue;
    if (const tally_status status = take_word(options, word); status != TALLY_OK) return status;
  }
  char** const kept_end = std::remove_if(argv + 1, flags_end, is_runtime_flag);
  if (kept_end == flags_end) return TALLY_OK;
  char** const new_end = std::copy(flags_end, end, kept_end);
  *new_end = nullptr;
  argc = static_cast<int>(new_end - argv);
  return TALLY_OK;
}

// Runs `change` on a copy, so that a failure leaves the options as they were.
template <class Change>
tally_status all_or_nothing(tally_options* options, Change change) noexcept {
  if (options == nullptr) return fail(TALLY_ERROR_INVALID, "the options are null: expected tally_options_new's result");
  return guarded([&] {
    tally_options changed = *options;
    const tally_status status = change(changed);
    if (status == TALLY_OK) *options = std::move(changed);
    return status;
  });
}

std::string help_text() {
  constexpr std::size_t kMeaningColumn = 29;
  std::string help;
  for (const Flag& flag : all_flags()) {
    help += fmt::format("{:{}}", fmt::format("  --{}{}", flag.name, flag.syntax), kMeaningColumn);
    for (const char letter : flag.meaning) {
      help += letter;
      if (letter == '\n') help.append(kMeaningColumn, ' ');
    }
    help += '\n';
  }
  return help + fmt::format("These flags are also read from {}; the command line wins.\n", kVariable);
}

}  // namespace
}  // namespace tally

tally_options* tally_options_new() {
  auto* options = new (std::nothrow) tally_options();
  if (options == nullptr) tally::fail(TALLY_ERROR_OUT_OF_MEMORY, "out of memory for the options");
  return options;
}

void tally_options_free(tally_options* options) { delete options; }

tally_status tally_options_set(tally_options* options, const char* name, const char* value) {
  if (name == nullptr) return tally::fail(TALLY_ERROR_INVALID, "the flag's name is null");
  if (*name == '-') return tally::fail(TALLY_ERROR_INVALID, "name the flag without its dashes, as in \"mem-limit\"");
  return tally::all_or_nothing(options, [&](tally_options& changed) {
    return tally::set_flag(changed, name, value == nullptr ? tally::FlagValue() : value);
  });
}

tally_status tally_options_parse(tally_options* options, int* argc, char** argv) {
  if (argc == nullptr || (*argc > 0 && argv == nullptr))
    return tally::fail(TALLY_ERROR_INVALID, "argc or argv is null");
  return tally::all_or_nothing(options, [&](tally_options& changed) {
    const tally_status status = tally::take_environment(changed);
    return status == TALLY_OK ? tally::take_arguments(changed, *argc, argv) : status;
  });
}

tally_status tally_options_read_environment(tally_options* options) {
  return tally::all_or_nothing(options, tally::take_environment);
}

tally_offer tally_options_offer(tally_options* options, const char* word) {
  if (word == nullptr || !tally::is_runtime_flag(word)) return TALLY_OFFER_NOT_MINE;
  const tally_status status =
      tally::all_or_nothing(options, [word](tally_options& changed) { return tally::take_word(changed, word); });
  return status == TALLY_OK ? TALLY_OFFER_TAKEN : TALLY_OFFER_BAD_VALUE;
}

const char* tally_options_help() {
  const char* text = "";
  tally::guarded([&text] {
    const tally::fork_gate::Pass no_fork;  // A child would wait for ever for a static that another thread was making.
    static const std::string help = tally::help_text();
    text = help.c_str();
  });
  return text;
}
