// Turns the subcommands' descriptions into a command line, and their errors into exit statuses.
#include <tally/base.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <utility>

#include "commands/command.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

constexpr const char* kOverview = R"(Examples:
  tally-lua --mem-trace=app.trace app.lua    record a VM that runs on Tally
  heaptrack -o app ./app                     or any program, with heaptrack
  tally report app.trace                     name the lines that hold the memory
  tally report --help                        the options and examples of one subcommand

Exit status: 0 done, 1 bad input or a failed run, 2 wrong usage, 3 a --fail-if budget was passed.)";

void add_option(CLI::App& parser, const Option& option) {
  const auto set = [option](const std::string& text) {
    try {
      option.set(text);
    } catch (const Error& error) {
      throw Error(error.status(), fmt::format("{}: {}", option.names.substr(option.names.find(',') + 1), error.what()));
    }
  };
  CLI::Option* added = nullptr;
  if (option.is_positional()) {
    added = parser.add_option(option.names, CLI::callback_t{}, option.help)->each(set);
    if (option.takes_many) added->expected(1, -1)->allow_extra_args();
  } else if (option.value.empty()) {
    added = parser.add_flag_callback(option.names, [set] { set(""); }, option.help);
  } else {
    added = parser.add_option(option.names, CLI::callback_t{}, option.help)->each(set)->take_all();
  }
  added->type_name(option.value)->group(option.group)->required(option.is_required);
}

Status run(int argc, char** argv) {
  CLI::App parser("Finds the lines that allocate, hold and leak memory, in Tally's traces and heaptrack's.", "tally");
  parser.set_version_flag("--version", "tally " TALLY_VERSION);
  parser.footer(kOverview);
  parser.require_subcommand(0, 1);
  parser.get_formatter()->column_width(32);

  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
  for (std::unique_ptr<Command>& command : make_commands()) {
    Usage usage;
    command->describe(usage);
    CLI::App* subparser = parser.add_subcommand(usage.name, usage.summary)->footer("Examples:\n" + usage.examples);
    for (const Option& option : usage.options) add_option(*subparser, option);
    commands.emplace_back(subparser, std::move(command));
  }

  try {
    parser.parse(argc, argv);
  } catch (const CLI::Success& request) {
    parser.exit(request);
    return Status::kDone;
  } catch (const CLI::ParseError& error) {
    wrong_usage("{} (see --help)", error.what());
  }
  for (const auto& [subparser, command] : commands) {
    if (subparser->parsed()) return command->run();
  }
  std::fputs(parser.help().c_str(), stderr);
  return Status::kWrongUsage;
}

}  // namespace
}  // namespace tally::tool

int main(int argc, char** argv) {
  using namespace tally::tool;
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails like any other, and its draft is removed.
  try {
    const Status status = run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_with_errno("write", "standard output");
    return static_cast<int>(status);
  } catch (const Error& error) {
    warn(error.what());
    return static_cast<int>(error.status());
  } catch (const std::bad_alloc&) {
    warn("out of memory");
  } catch (const std::exception& error) {
    warn(error.what());
  }
  return std::to_underlying(Status::kFailed);
}
