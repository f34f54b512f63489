#include "scheme/run_scheme.h"

#include <sys/wait.h>

#include <sstream>

#include "support/scratch_folder.h"

namespace tally::test {
namespace {

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\nstdout: " << outcome.out << "\nstderr: " << outcome.err;
}

Outcome run_scheme(const std::string& folder, const std::string& arguments, const std::string& input) {
  const ScratchFolder streams;
  std::ofstream(streams.path("in")) << input;
  const std::string command = "cd '" + folder + "' && '" SCHEME_PROGRAM "' <'" + streams.path("in") + "' >'" +
                              streams.path("out") + "' 2>'" + streams.path("err") + "' " + arguments;
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(streams.path("out")),
          contents(streams.path("err"))};
}

Outcome run_source(const std::string& source, const std::string& flags, const std::string& input) {
  const ScratchFolder folder;
  std::ofstream(folder.path("p.scm")) << source;
  return run_scheme(folder.path(""), flags + " p.scm", input);
}

}  // namespace tally::test
