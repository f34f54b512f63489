#include "io/replacing_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "io/errors.h"

namespace tally::tool {
namespace {

// A command writes one file at a time.
std::atomic<const char*> open_draft = nullptr;

void remove_draft_and_die(int signal) {
  if (const char* draft = open_draft) unlink(draft);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_if_interrupted(const std::string& draft) {
  open_draft = draft.c_str();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGXFSZ}) {
    if (std::signal(signal, remove_draft_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
  }
}

}  // namespace

ReplacingFile::ReplacingFile(std::string path) : path_(std::move(path)) {
  struct stat earlier{};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  if (path_ == "-") {
    stream_ = fdopen(dup(STDOUT_FILENO), "w");
  } else if (exists && !S_ISREG(earlier.st_mode)) {
    stream_ = std::fopen(path_.c_str(), "w");
  } else {
    std::array<char, PATH_MAX> resolved{};
    target_ = realpath(path_.c_str(), resolved.data()) != nullptr ? resolved.data() : path_;
    draft_ = fmt::format("{}.{}.tmp", target_, getpid());
    stream_ = std::fopen(draft_.c_str(), "wx");
    if (stream_ != nullptr) remove_if_interrupted(draft_);
    if (stream_ != nullptr && exists) fchmod(fileno(stream_), earlier.st_mode & ACCESSPERMS);
  }
  if (stream_ == nullptr) fail_with_errno("write", path_);
}

ReplacingFile::~ReplacingFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!draft_.empty()) unlink(draft_.c_str());
  open_draft = nullptr;
}

void ReplacingFile::write(std::string_view bytes) {
  if (fwrite_unlocked(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail_with_errno("write", path_);
}

void ReplacingFile::commit() {
  const bool lost_bytes = std::ferror(stream_) != 0;
  if (std::fclose(std::exchange(stream_, nullptr)) != 0 || lost_bytes) fail_with_errno("write", path_);
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail_with_errno("replace", path_);
  draft_.clear();
}

}  // namespace tally::tool
