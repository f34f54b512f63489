#include "harness/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include "harness/table.h"
#include "harness/turns.h"
#include "rivals/rival.h"

namespace tally::bench {
namespace {

double milliseconds_in(timeval time) {
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_usec) / 1e3;
}

// Not `posix_spawn`, whose child would inherit this process's peak RSS. This one starts from our private pages alone.
pid_t start_shell(const std::string& command, int output) {
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process");
  if (child > 0) return child;
  dup2(output, STDOUT_FILENO);
  execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  _exit(127);
}

}  // namespace

void prepare_environment() {
  const char* path = std::getenv("PATH");
  const std::string programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  setenv("PATH", fmt::format("{}:{}", programs, path != nullptr ? path : "/usr/bin:/bin").c_str(), /*replace=*/1);
  setenv("SOURCE", std::filesystem::weakly_canonical(TALLY_SOURCE_DIR).c_str(), /*replace=*/1);
}

Run try_run(const std::string& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot make a pipe");
  Run run;
  rusage usage{};
  const double nanoseconds = nanoseconds_of([&] {
    const pid_t child = start_shell(command, ends[1]);
    close(ends[1]);
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = read(ends[0], buffer.data(), buffer.size())) > 0;) {
      run.output.append(buffer.data(), size);
    }
    int status = 0;
    run.succeeded = wait4(child, &status, 0, &usage) == child && status == 0;
  });
  close(ends[0]);
  run.milliseconds = nanoseconds / 1e6;
  run.cpu_milliseconds = milliseconds_in(usage.ru_utime) + milliseconds_in(usage.ru_stime);
  run.peak_rss_bytes = static_cast<double>(usage.ru_maxrss) * 1024;
  return run;
}

Run must_run(const std::string& command) {
  Run run = try_run(command);
  if (!run.succeeded) {
    fail(fmt::format("this failed in {}: {}\n{}", std::filesystem::current_path().string(), command, run.output));
  }
  return run;
}

std::vector<Runs> race(const std::vector<std::string>& commands, unsigned rounds) {
  return take_turns(commands.size(), rounds, [&](std::size_t index) { return must_run(commands[index]); });
}

double megabytes_of(const Runs& runs) { return median(column(runs, &Run::peak_rss_bytes)) / kMegabyte; }

void enter_scratch_folder() {
  static std::string folder;
  if (!folder.empty()) return;
  folder = std::filesystem::absolute(std::filesystem::temp_directory_path() / "tally-bench-XXXXXX");
  if (mkdtemp(folder.data()) == nullptr) fail("cannot create " + folder);
  std::filesystem::current_path(folder);
  std::atexit([] { std::filesystem::remove_all(folder); });
}

double own_status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field && status >> kibibytes) return kibibytes * 1024;
  }
  fail(fmt::format("/proc/self/status has no {}", field));
}

}  // namespace tally::bench
