#include "base/descriptors.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <ctime>

namespace tally {

// Where a standard stream is closed, a file would get its number, and then all that the VM prints.
int open_descriptor(const char* path, int flags) noexcept {
  const int descriptor = open(path, flags | O_CLOEXEC | O_NOCTTY, 0666);
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return higher;
}

std::error_code write_all(int descriptor, std::string_view& text) noexcept {
  if (text.empty()) return {};
  const WriteSignalsMuted signals;
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // The host, or a process that shares the stream, has made it non-blocking.
      pollfd stream{.fd = descriptor, .events = POLLOUT, .revents = 0};
      poll(&stream, 1, -1);
    } else if (errno != EINTR) {
      const std::error_code error = last_os_error();
      signals.discard();
      return error;
    }
  }
  return {};
}

WriteSignalsMuted::WriteSignalsMuted() noexcept {
  sigset_t pending;
  sigpending(&pending);
  sigemptyset(&muted_);
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (sigismember(&pending, signal) == 0) sigaddset(&muted_, signal);  // One already pending is the host's.
  }
  pthread_sigmask(SIG_BLOCK, &muted_, &host_mask_);
}

WriteSignalsMuted::~WriteSignalsMuted() {
  pthread_sigmask(SIG_SETMASK, &host_mask_, nullptr);
  errno = host_errno_;
}

void WriteSignalsMuted::discard() const noexcept {
  const timespec no_wait{};
  sigtimedwait(&muted_, nullptr, &no_wait);
}

}  // namespace tally
