#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/address.h"

namespace tally {

// Tells addresses from stray bits. It asks the kernel once for a run of addresses in one page, so keep it briefly.
class MappedPages {
 public:
  [[nodiscard]] bool contain(Address address) noexcept {
    const Address page = address.align_down(static_cast<std::size_t>(getpagesize()));
    if (!page) return false;
    unsigned char resident = 0;
    if (page != last_ && mincore(page.as(), 1, &resident) != 0 && errno == ENOMEM) return false;
    last_ = page;
    return true;
  }

 private:
  Address last_{};
};

}  // namespace tally
