// tally-scheme: the flags, the heap's life, and the exit status.
#include <sys/resource.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <memory>

#include "builtins/builtins.h"
#include "compiler/compiler.h"
#include "text/printer.h"
#include "vm/memory_graph.h"
#include "vm/tracing.h"

namespace scheme {
namespace {

constexpr int kFailed = 1, kWrongUsage = 2;

constexpr const char* kUsage = "Usage: tally-scheme [FLAGS] FILE [ARGUMENTS]\n";
constexpr const char* kHelp =
    "Runs an R7RS Scheme program on Tally's heap.\n\n"
    "  -h, --help     show this text\n"
    "  --version      show the version\n\n";

int complain(int status, const std::string& message) {
  std::fprintf(stderr, "tally-scheme: %s\n%s", message.c_str(), status == kWrongUsage ? kUsage : "");
  return status;
}

// The reader and the compiler recurse, at most kMaxNesting deep. This leaves room for that in any kind of build.
void make_room_on_c_stack() {
  constexpr rlim_t kWanted = rlim_t{96} << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= kWanted) return;
  limit.rlim_cur = std::min(kWanted, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

int run_program(tally_heap* heap, std::vector<std::string> command_line) {
  Machine machine(heap, all_primitives());
  machine.command_line = std::move(command_line);
  Compiler compiler(machine, kPrelude);
  machine.compiler = &compiler;
  const GraphedMachine graphed(machine);
  const TracedMachine traced(machine);
  try {
    machine.run(compiler.compile_main(machine.command_line[0]), kFalse);
    return 0;
  } catch (const Exit& exit) {
    return exit.status;
  } catch (Failure& failure) {
    if (failure.irritant != kUndefined) failure.message.append(" ").append(print_briefly(failure.irritant));
    report_error(machine, failure.where, failure.message);
    return kFailed;
  }
}

int run(int argc, char** argv) {
  const std::unique_ptr<tally_options, decltype(&tally_options_free)> options(tally_options_new(), tally_options_free);
  if (!options) return complain(kFailed, "out of memory");
  if (tally_options_parse(options.get(), &argc, argv) != TALLY_OK) return complain(kWrongUsage, tally_last_error());

  std::vector<std::string> words(argv + 1, argv + argc);
  const std::string first = words.empty() ? "" : words[0];
  if (first == "--help" || first == "-h")
    return std::printf("%s%s%s", kUsage, kHelp, tally_options_help()) < 0 ? kFailed : 0;
  if (first == "--version") return std::puts("tally-scheme " TALLY_VERSION) < 0 ? kFailed : 0;
  if (first == "--") {
    words.erase(words.begin());
  } else if (first.starts_with('-')) {
    return complain(kWrongUsage, "unknown flag " + first + "; --help lists them");
  }
  if (words.empty()) return complain(kWrongUsage, "no program to run");

  tally_heap* created = nullptr;
  if (const tally_status status = tally_heap_create(options.get(), &created); status != TALLY_OK) {
    return complain(status == TALLY_ERROR_INVALID ? kWrongUsage : kFailed, tally_last_error());
  }
  // Destroying the heap writes the reports that the flags asked for, so every way out passes through here.
  const std::unique_ptr<tally_heap, decltype(&tally_heap_destroy)> heap(created, tally_heap_destroy);
  try {
    const int status = run_program(heap.get(), std::move(words));
    return flush_all_ports() ? status : complain(kFailed, "cannot write the program's output");
  } catch (const Failure& failure) {
    return complain(kFailed, failure.message);
  } catch (const std::bad_alloc&) {
    return complain(kFailed, "out of memory");
  }
}

}  // namespace
}  // namespace scheme

int main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  scheme::make_room_on_c_stack();
  return scheme::run(argc, argv);
}
