#include "trace/modules.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <string_view>

#include "base/address.h"
#include "base/fork_gate.h"
#include "trace/messages.h"

// Defined only in a program that runs under TSan.
extern "C" [[gnu::weak, gnu::visibility("default")]] void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" [[gnu::weak, gnu::visibility("default")]] void AnnotateIgnoreReadsEnd(const char* file, int line);

namespace tally::trace {
namespace {

constexpr std::size_t kMostBuildIdBytes = 64;

// TSan does not see how the loader orders its own writes.
struct HiddenFromTsan {
  HiddenFromTsan() {
    if (AnnotateIgnoreReadsBegin != nullptr) AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  }
  ~HiddenFromTsan() {
    if (AnnotateIgnoreReadsEnd != nullptr) AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
  }
};

std::string_view build_id_in(const dl_phdr_info& module, const ElfW(Phdr) & notes) {
  const std::size_t alignment = std::max<std::size_t>(notes.p_align, 4);
  const Address start{module.dlpi_addr + notes.p_vaddr};
  for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes.p_memsz;) {
    const auto& note = *(start + at).as<const ElfW(Nhdr)>();
    const std::string_view name((start + at + sizeof note).as<const char>(), note.n_namesz);
    const std::size_t content = round_up(at + sizeof note + note.n_namesz, alignment);
    at = round_up(content + note.n_descsz, alignment);
    if (at <= notes.p_memsz && note.n_type == NT_GNU_BUILD_ID && name.starts_with(ELF_NOTE_GNU)) {
      return {(start + content).as<const char>(), std::min<std::size_t>(note.n_descsz, kMostBuildIdBytes)};
    }
  }
  return {};
}

// It allocates nothing, as it is filled under the loader's lock.
struct Search {
  std::uint64_t address;
  std::uint64_t bias = 0, start = 0, end = 0;
  std::string_view build_id = {};

  static int try_module(dl_phdr_info* module, std::size_t /*size*/, void* data) {
    Search& search = *static_cast<Search*>(data);
    search = {search.address, module->dlpi_addr, UINT64_MAX};
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type == PT_NOTE && search.build_id.empty()) search.build_id = build_id_in(*module, segment);
      if (segment.p_type != PT_LOAD) continue;
      search.start = std::min(search.start, module->dlpi_addr + segment.p_vaddr);
      search.end = std::max(search.end, module->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    return static_cast<int>(search.start <= search.address && search.address < search.end);
  }
};

// Zero once the numbers have run out.
std::uint32_t number_for(const LoadedModule& module) {
  static constinit Mutex mutex;
  // Never destroyed, as threads may outlive `main`.
  static constinit std::map<std::string, std::uint32_t>* numbers = nullptr;
  std::string key = module.path + ' ' + std::to_string(module.start) + ' ' + std::to_string(module.end) + ' ';
  key += module.build_id;
  const std::scoped_lock lock(mutex);
  if (numbers == nullptr) numbers = new std::map<std::string, std::uint32_t>;
  if (numbers->size() == kMostModules && !numbers->contains(key)) return 0;
  return numbers->try_emplace(key, numbers->size() + 1).first->second;
}

LoadedModule describe(std::uint64_t address, const char* loader_name) {
  Search search{address};
  if (const fork_gate::Pass no_fork; dl_iterate_phdr(Search::try_module, &search) == 0) return {};
  const bool is_program = *loader_name == '\0';
  char resolved[PATH_MAX];
  const char* path = realpath(is_program ? "/proc/self/exe" : loader_name, resolved);
  const bool is_in_first_page = Address::of(search.build_id.end()).bits - search.start <= kLeastPageBytes;
  LoadedModule module{.path = path != nullptr ? path : loader_name,
                      .build_id = std::string(search.build_id),
                      .bias = search.bias,
                      .start = search.start,
                      .end = search.end,
                      .loader_name = loader_name,
                      .mapped_build_id = is_in_first_page ? search.build_id.data() : nullptr,
                      .is_permanent = is_program || std::string_view(loader_name).ends_with("/libc.so.6")};
  module.number = number_for(module);
  return module;
}

// Whatever is loaded with the same bias and name has its first page there, so that can be read.
bool is_still(const LoadedModule& module, const link_map& now) {
  return now.l_addr == module.bias && module.loader_name == now.l_name &&
         (module.mapped_build_id == nullptr ||
          std::memcmp(module.mapped_build_id, module.build_id.data(), module.build_id.size()) == 0);
}

}  // namespace

const LoadedModule* ModuleView::find_unloadable(std::uint64_t address) {
  const HiddenFromTsan loaders_data;
  dl_find_object found;
  if (_dl_find_object(Address{address}.as(), &found) != 0) return nullptr;
  const auto known = std::ranges::find_if(unloadable_, [&](const auto& module) { return module.holds(address); });
  if (known != unloadable_.end()) {
    if (is_still(*known, *found.dlfo_link_map)) return &*known;
    unloadable_.erase(known);
  }
  LoadedModule module = describe(address, found.dlfo_link_map->l_name);
  if (module.number == 0 || !announce_(module)) return nullptr;
  return &(module.is_permanent ? permanent_ : unloadable_).emplace_back(std::move(module));
}

}  // namespace tally::trace
