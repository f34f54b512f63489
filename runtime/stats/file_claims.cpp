#include "stats/file_claims.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/check.h"
#include "base/descriptors.h"
#include "base/fork_gate.h"

namespace tally {
namespace {

// What this process has done with one file.
struct Claim {
  bool was_written = false;
  unsigned last_copy = 0;
};

// Never destroyed, as a heap may be created while the process exits.
constinit Mutex claims_mutex;
constinit std::map<std::filesystem::path, Claim>* claims = nullptr;

bool is_locked_by_another(int descriptor) { return flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; }

std::error_code empty_file(int descriptor) {
  return ftruncate(descriptor, 0) != 0 ? last_os_error() : std::error_code();
}

std::error_code if_regular(int descriptor, const auto& take) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return last_os_error();
  return S_ISREG(status.st_mode) ? take() : std::error_code();
}

// Runs `take(claim, file)` under the lock.
std::error_code with_claim(int descriptor, const std::string& path, const auto& take) {
  return if_regular(descriptor, [&] {
    std::error_code unresolved;
    std::filesystem::path file = std::filesystem::canonical(path, unresolved);
    if (unresolved) file = path;
    const std::scoped_lock lock(claims_mutex);
    if (claims == nullptr) claims = new std::map<std::filesystem::path, Claim>;
    Claim& claim = (*claims)[file];
    const std::error_code error = take(claim, file);
    if (!error) claim.was_written = true;
    return error;
  });
}

// A copy, where a rename would take the file's mode, its lock and the host's own descriptors away from the path.
void copy_aside(Claim& claim, const std::filesystem::path& file) {
  const bool is_first = claim.last_copy == 0;
  const WriteSignalsMuted signals;
  std::filesystem::path copy = file;
  std::error_code error;
  do {
    copy.replace_filename(
        fmt::format("{}.heap-{}{}", file.stem().native(), ++claim.last_copy, file.extension().native()));
  } while (exists(std::filesystem::symlink_status(copy, error)));
  std::filesystem::copy_file(file, copy, error);
  if (error) {
    signals.discard();
    if (error != std::errc::file_exists) unlink(copy.c_str());
    warn("an earlier heap's %.400s is replaced, as it cannot be copied: %s", file.c_str(),
         strerrordesc_np(error.value()));
  } else if (is_first) {
    warn("another heap now writes %.400s; each earlier one's is kept, the first as %.400s", file.c_str(), copy.c_str());
  }
}

}  // namespace

std::error_code claim_shared(int descriptor, const std::string& path) {
  return with_claim(descriptor, path, [&](const Claim& claim, const std::filesystem::path& /*file*/) {
    const bool is_in_use = is_locked_by_another(descriptor) || claim.was_written;
    const std::error_code error = is_in_use ? std::error_code() : empty_file(descriptor);
    flock(descriptor, LOCK_SH | LOCK_NB);  // Held until the file is closed: it is what other processes test for.
    return error;
  });
}

std::error_code claim_exclusive(int descriptor) {
  return if_regular(descriptor,
                    [&] { return is_locked_by_another(descriptor) ? last_os_error() : empty_file(descriptor); });
}

std::error_code claim_after_earlier_heaps(int descriptor, const std::string& path) {
  return with_claim(descriptor, path, [&](Claim& claim, const std::filesystem::path& file) {
    if (is_locked_by_another(descriptor)) return last_os_error();
    if (claim.was_written && lseek(descriptor, 0, SEEK_END) > 0) copy_aside(claim, file);
    return empty_file(descriptor);
  });
}

}  // namespace tally
