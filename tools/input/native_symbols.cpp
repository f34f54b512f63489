#include "input/native_symbols.h"

#include <fmt/core.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>

#include "input/binary.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text.empty() ? "none" : text;
}

bool is_newer(const std::string& path, const trace::Run& run) {
  const std::chrono::sys_time began(std::chrono::nanoseconds(run.began_unix_ns));
  std::error_code error;
  const auto written = std::filesystem::last_write_time(path, error);
  return !error && std::chrono::file_clock::to_sys(written) > began;
}

// Gives the first of the module's possible files that has its build id. With no id, only its date tells that the file
// at the recorded path has been rebuilt; a copy that the user points to is taken on trust.
std::unique_ptr<Binary> find_binary(const trace::Module& module, const trace::Run& run, const SymbolOptions& options) {
  std::vector<std::string> folders = options.debug_folders;
  folders.push_back(options.sysroot + "/usr/lib/debug");
  const std::string id = hex(module.build_id);
  std::vector<std::string> candidates{options.sysroot + module.path};
  for (const std::string& folder : folders) {
    const std::string by_name = folder + '/' + module.path.substr(module.path.rfind('/') + 1);
    candidates.insert(candidates.end(), {by_name, by_name + ".debug"});
    candidates.push_back(fmt::format("{}/.build-id/{}/{}.debug", folder, id.substr(0, 2), id.substr(2)));
  }

  std::string mismatch;
  if (module.build_id.empty() && options.sysroot.empty() && is_newer(module.path, run)) {
    mismatch = module.path + " has no build id, and was written after the trace began";
    candidates.erase(candidates.begin());
  }
  for (const std::string& path : candidates) {
    std::unique_ptr<Binary> binary = Binary::open(path, folders);
    if (binary == nullptr) continue;
    if (binary->build_id() == module.build_id) return binary;
    if (mismatch.empty()) {
      mismatch = fmt::format("{} has build id {}, but the trace has {}", path, hex(binary->build_id()), id);
    }
  }
  const std::string problem = mismatch.empty() ? candidates.front() + " is missing" : mismatch;
  warn(problem + ", so its frames stay addresses; give the right file with --sysroot or --debug-dir");
  return nullptr;
}

}  // namespace

std::vector<ResolvedFrame> resolve_native_frames(const trace::Reader& reader, const SymbolOptions& options) {
  const trace::Tables& tables = reader.tables();
  // A library that was loaded many times is opened once.
  std::map<std::pair<std::string_view, std::string_view>, std::vector<std::uint32_t>> frames_by_file;
  for (std::uint32_t id = 1; id < tables.frames.size(); ++id) {
    const trace::Module& module = tables.modules[tables.frames[id].module];
    const bool has_file = module.path.contains('/');  // The kernel's vDSO has none.
    if (has_file && !tables.symbols.contains(id)) frames_by_file[{module.path, module.build_id}].push_back(id);
  }

  std::vector<ResolvedFrame> resolved;
  for (const auto& [file, frames] : frames_by_file) {
    const std::unique_ptr<Binary> binary =
        find_binary(tables.modules[tables.frames[frames.front()].module], reader.run(), options);
    if (binary == nullptr) continue;
    for (const std::uint32_t id : frames) {
      const trace::Frame& frame = tables.frames[id];
      resolved.push_back({id, binary->symbols_at(frame.address - tables.modules[frame.module].bias)});
    }
  }
  return resolved;
}

}  // namespace tally::tool
