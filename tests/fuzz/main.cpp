// Usage: tally-fuzz --TARGET [libFuzzer's options] [CORPUS_FOLDER... | FILE...]
#include <sanitizer/common_interface_defs.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdio>
#include <cstdlib>

#include "fuzz/fuzz.h"
#include "support/scratch_folder.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t most_bytes);

namespace tally::fuzz {
namespace {

struct Target {
  std::string_view flag;
  void (*run)(std::string_view input);
  std::string (*mutate)(std::string_view input, std::size_t most_bytes, unsigned seed) = nullptr;
};

constexpr std::array kTargets{Target{"--options", options},
                              Target{"--cgroup", cgroup_files},
                              Target{"--suppressions", suppressions},
                              Target{"--trace", trace_file, mutated_trace},
                              Target{"--heaptrack", trace_file},
                              Target{"--dump", dump},
                              Target{"--snapshot", snapshot},
                              Target{"--scheme-reader", scheme_reader},
                              Target{"--scheme-compiler", scheme_compiler}};

const Target* chosen = nullptr;

}  // namespace

std::string mutated(std::string_view bytes, std::size_t most_bytes) {
  std::string result(bytes.substr(0, most_bytes));
  const std::size_t size = result.size();
  result.resize(most_bytes);
  result.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(result.data()), size, most_bytes));
  return result;
}

// libFuzzer closes stderr, but keeps the sanitizers' channel open.
void require(bool holds, const char* claim) {
  if (holds) return;
  __sanitizer_report_error_summary((std::string("untrue: ") + claim).c_str());
  std::abort();
}

std::string scratch_path(const std::string& name) {
  static const test::ScratchFolder folder;
  return folder.path(name);
}

std::string write_scratch(const std::string& name, std::string_view bytes) {
  const std::filesystem::path path = scratch_path(name);
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);  // Some file systems flush a file that is emptied and written again.
  require((std::ofstream(path) << bytes << std::flush).good(), "the scratch folder can be written");
  return path;
}

}  // namespace tally::fuzz

using tally::fuzz::chosen;
using tally::fuzz::kTargets;

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // As in tally-scheme.
  chosen = std::ranges::find(kTargets, *argc > 1 ? (*argv)[1] : "", &tally::fuzz::Target::flag);
  if (chosen != kTargets.end()) return 0;
  for (const auto& known : kTargets) std::fprintf(stderr, "usage: tally-fuzz %s ...\n", known.flag.data());
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  chosen->run({bytes, size});
  return 0;
}

// Some inputs get a plain mutation whatever their format, which tests its outer layer.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* bytes, std::size_t size, std::size_t most_bytes, unsigned seed) {
  std::string result;
  if (chosen->mutate != nullptr && seed % 16 != 0) result = chosen->mutate({bytes, size}, most_bytes, seed / 16);
  if (result.empty() || result.size() > most_bytes) result = tally::fuzz::mutated({bytes, size}, most_bytes);
  return result.copy(bytes, most_bytes);
}
