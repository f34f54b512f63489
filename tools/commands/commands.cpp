// The list of subcommands.
#include "commands/command.h"

namespace tally::tool {

std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_blocks_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_graph_command();
std::unique_ptr<Command> make_retained_command();
std::unique_ptr<Command> make_symbolize_command();

std::vector<std::unique_ptr<Command>> make_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make : {make_report_command, make_diff_command, make_blocks_command, make_export_command,
                          make_graph_command, make_retained_command, make_symbolize_command})
    commands.push_back(make());
  return commands;
}

}  // namespace tally::tool
