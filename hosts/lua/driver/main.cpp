// tally-lua: the flags, the heap's life, and the exit status.
#include <tally/lua.h>

#include <cstdio>
#include <memory>
#include <tally/tally.hpp>

#include "command_line.h"
#include "ending.h"
#include "session.h"

namespace lua_host {
namespace {

// A mistake in Lua's own options is kFailed, as under lua5.4.
constexpr int kFailed = 1, kWrongFlag = 2;

// What every run holds to its end is no leak: the state, its libraries and the script's code.
constexpr const char* kOwnBlocks[] = {"leak:tally_lua_newstate", "leak:Session::prepare_state", "leak:^lua_load$",
                                      "leak:give_value_to_close"};

int complain(int status, const char* program, const char* message) {
  std::fprintf(stderr, "%s: %s\n", program, message);
  return status;
}

int run(int argc, char** argv) {
  const tally::Options options;
  if (!options) return complain(kFailed, "tally-lua", "not enough memory");
  if (tally_options_read_environment(options.get()) != TALLY_OK) {
    return complain(kWrongFlag, "tally-lua", tally::last_error());
  }
  const CommandLine line = parse_command_line(argc, argv, options.get());
  const char* program = line.program();
  if (line.problem_is_tallys) return complain(kWrongFlag, program, line.problem.c_str());
  if (!line.problem.empty()) {
    std::fprintf(stderr, "%s: %s\n%s", program, line.problem.c_str(), usage(program).c_str());
    return kFailed;
  }
  if (line.shows_help) return std::printf("%s\n%s", usage(program).c_str(), tally_options_help()) < 0 ? kFailed : 0;

  const tally::Heap heap(options);
  tally_lua glue;
  if (!heap || !tally_lua_init(&glue, heap.get())) return complain(kFailed, program, tally::last_error());
  const std::unique_ptr<lua_State, decltype(&lua_close)> state(tally_lua_newstate(&glue), lua_close);
  if (!state || !tally_lua_trace_stacks(&glue, state.get())) return complain(kFailed, program, tally::last_error());
  if (tally_trace_is_running(heap.get())) {
    for (const char* own : kOwnBlocks) tally_trace_suppress(heap.get(), own);
  }
  const bool succeeded = run_session(state.get(), line);
  end_program(state.get());
  tally_graph_teardown(heap.get());
  return succeeded ? 0 : kFailed;
}

}  // namespace
}  // namespace lua_host

int main(int argc, char** argv) { return lua_host::run(argc, argv); }
