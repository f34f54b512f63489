#include "stats/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <mutex>
#include <set>
#include <utility>

#include "base/fork_gate.h"
#include "base/os.h"

namespace tally {
namespace {

std::error_code last_os_error() noexcept { return {errno, std::generic_category()}; }

std::string expand(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const bool is_pid = pattern.starts_with("%p");
    path += is_pid ? std::to_string(getpid()) : std::string(1, pattern.front());
    pattern.remove_prefix(is_pid || pattern.starts_with("%%") ? 2 : 1);
  }
  return path;
}

// Empties a regular file, unless this process has written to it before or another has it open for the same purpose.
std::error_code drop_earlier_run(int descriptor, const std::string& path) {
  // Files belong to the process, not to a heap. Never destroyed, as a heap may be created while the process exits.
  struct Claims {
    Mutex mutex;
    std::set<std::filesystem::path> paths;
  };
  const fork_gate::Pass no_fork;  // A child would wait for ever for a static that another thread was making.
  static Claims& claims = *new Claims;

  struct stat status {};
  if (fstat(descriptor, &status) != 0) return last_os_error();
  if (!S_ISREG(status.st_mode)) return {};
  std::error_code unresolved;
  const std::filesystem::path canonical = std::filesystem::canonical(path, unresolved);

  const std::lock_guard lock(claims.mutex);
  const auto [claim, is_first] = claims.paths.insert(unresolved ? std::filesystem::path(path) : canonical);
  const bool is_shared = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (is_first && !is_shared && ftruncate(descriptor, 0) != 0) {
    claims.paths.erase(claim);  // `free` leaves errno alone.
    return last_os_error();
  }
  flock(descriptor, LOCK_SH | LOCK_NB);  // Held until the file is closed: it is what other processes test for.
  return {};
}

std::error_code take_over(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return last_os_error();
  if (!S_ISREG(status.st_mode)) return {};
  const bool is_taken = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return is_taken || ftruncate(descriptor, 0) != 0 ? last_os_error() : std::error_code();
}

// A write to a closed pipe, or past `ulimit -f`, sends the thread a signal that would end the process. This holds
// those back and discards them, without touching the host's handlers.
class WriteSignalsMuted {
 public:
  WriteSignalsMuted() noexcept {
    sigset_t pending;
    sigpending(&pending);
    sigemptyset(&muted_);
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&pending, signal) == 0) sigaddset(&muted_, signal);  // One already pending is the host's.
    }
    pthread_sigmask(SIG_BLOCK, &muted_, &host_mask_);
  }
  WriteSignalsMuted(const WriteSignalsMuted&) = delete;
  WriteSignalsMuted& operator=(const WriteSignalsMuted&) = delete;
  ~WriteSignalsMuted() {
    pthread_sigmask(SIG_SETMASK, &host_mask_, nullptr);
    errno = host_errno_;
  }

  void discard() const noexcept {
    const timespec no_wait{};
    sigtimedwait(&muted_, nullptr, &no_wait);
  }

 private:
  int host_errno_ = errno;
  sigset_t muted_{}, host_mask_{};
};

// Leaves in `text` what did not go out.
std::error_code write_all(int descriptor, std::string_view& text) noexcept {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // The host, or a process that shares the stream, has made it non-blocking.
      pollfd stream{.fd = descriptor, .events = POLLOUT, .revents = 0};
      poll(&stream, 1, -1);
    } else if (errno != EINTR) {
      return last_os_error();
    }
  }
  return {};
}

// The draft's name is no other writer's, and has an ending that collectors of such files pass over.
std::error_code replace(const std::string& path, std::string_view text) {
  const std::string draft = path + '.' + std::to_string(gettid()) + '-' + std::to_string(monotonic_ns()) + ".tmp";
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return last_os_error();
  std::error_code error = write_all(descriptor, text);
  if (close(descriptor) != 0 && !error) error = last_os_error();
  if (!error && std::rename(draft.c_str(), path.c_str()) != 0) error = last_os_error();
  if (error) unlink(draft.c_str());
  return error;
}

bool is_regular_or_absent(const std::string& path) noexcept {
  struct stat status {};
  return stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode);
}

// By any of its names, such as /dev/fd/2 or the file that the shell has redirected it to.
bool is_stream(int stream, const std::string& path) noexcept {
  struct stat named {};
  struct stat open {};
  return stat(path.c_str(), &named) == 0 && S_ISREG(named.st_mode) && fstat(stream, &open) == 0 &&
         named.st_dev == open.st_dev && named.st_ino == open.st_ino && (fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

// Where a standard stream is closed, a file would get its number, and then all that the VM prints.
int clear_of_streams(int descriptor) noexcept {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return higher;
}

}  // namespace

OutputFile::~OutputFile() { close(); }

void OutputFile::close() noexcept {
  if (std::exchange(owned_, false)) ::close(descriptor_);
  descriptor_ = -1;
  replaced_path_.clear();
}

std::error_code OutputFile::open(std::string_view pattern) {
  path_ = pattern.empty() ? "/dev/stderr" : expand(pattern);
  // Opening a redirected stream anew would give it a second position, and the two writers would overwrite each other.
  if (path_ == "/dev/stdout" || is_stream(STDOUT_FILENO, path_)) descriptor_ = STDOUT_FILENO;
  if (path_ == "/dev/stderr" || is_stream(STDERR_FILENO, path_)) descriptor_ = STDERR_FILENO;
  if (is_open()) return {};

  if (mode_ == Mode::kReplace && is_regular_or_absent(path_)) {
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(path_, error);
    if (!error) replaced_path_ = std::filesystem::weakly_canonical(absolute, error);
    return error;
  }
  descriptor_ = clear_of_streams(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666));
  owned_ = is_open();
  if (!owned_) return last_os_error();
  return mode_ == Mode::kExclusive ? take_over(descriptor_) : drop_earlier_run(descriptor_, path_);
}

// A line that a failure cut short is ended first, or it would spoil the next one too.
std::error_code OutputFile::append(std::string_view text) const noexcept {
  std::string_view newline = is_mid_line_ ? "\n" : "";
  if (const std::error_code error = write_all(descriptor_, newline)) return error;
  const std::size_t whole = text.size();
  const std::error_code error = write_all(descriptor_, text);
  is_mid_line_ = error && text.size() != whole && mode_ != Mode::kExclusive;
  return error;
}

std::error_code OutputFile::write(std::string_view text) const {
  const WriteSignalsMuted signals;
  const std::error_code error = replaced_path_.empty() ? append(text) : replace(replaced_path_, text);
  if (error) signals.discard();
  return error;
}

}  // namespace tally
