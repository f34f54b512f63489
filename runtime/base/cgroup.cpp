#include "base/cgroup.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

#include "base/kernel_files.h"

namespace tally {
namespace {

using Text = std::string_view;

// Version 1 writes "unlimited" as a number near 2^63.
constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 62;

bool lists(Text names, Text name) { return std::ranges::contains(split(names, ","), name); }

// mountinfo writes a space, tab, newline or backslash as a backslash and three octal digits.
std::string unescaped(Text field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); ++i) {
    unsigned char letter = field[i];
    if (letter == '\\' && i + 3 < field.size()) {
      std::from_chars(field.data() + i + 1, field.data() + i + 4, letter, 8);
      i += 3;
    }
    text += static_cast<char>(letter);
  }
  return text;
}

class Hierarchies {
 public:
  explicit Hierarchies(const std::string& root)
      : root_(root),
        memberships_(read_kernel_file(root + "/proc/self/cgroup")),
        mounts_(read_kernel_file(root + "/proc/self/mountinfo")) {}

  // The folders of the process's group and of its visible ancestors, innermost first, each with a final slash.
  // An empty `controller` means version 2.
  [[nodiscard]] std::vector<std::string> folders(Text controller) const {
    const std::optional<Text> group = group_in(controller);
    if (!group) return {};
    std::vector<std::string> longest;
    // ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS [TAG...] - TYPE SOURCE SUPER-OPTIONS
    for (const Text line : split(mounts_, "\n")) {
      if (!line.contains(controller.empty() ? " - cgroup2 " : " - cgroup ")) continue;
      const std::vector<Text> fields = split(line);
      if (fields.size() < 5 || (!controller.empty() && !lists(fields.back(), controller))) continue;
      std::vector<std::string> found = folders_in(unescaped(fields[4]), unescaped(fields[3]), *group);
      if (found.size() >= longest.size() && !found.empty()) longest = std::move(found);
    }
    return longest;
  }

  [[nodiscard]] std::string read(const std::string& path) const { return read_kernel_file(root_ + path); }

 private:
  // ID:CONTROLLERS:PATH, where the path may have colons of its own.
  [[nodiscard]] std::optional<Text> group_in(Text controller) const {
    for (const Text line : split(memberships_, "\r\n")) {
      const std::size_t first = line.find(':');
      const std::size_t second = line.find(':', first + 1);
      if (second == Text::npos) continue;
      const Text controllers = line.substr(first + 1, second - first - 1);
      if (controller.empty() ? controllers.empty() : lists(controllers, controller)) return line.substr(second + 1);
    }
    return std::nullopt;
  }

  // A mount shows the subtree at `top`. None if the group lies outside it.
  static std::vector<std::string> folders_in(const std::string& mount_point, const std::string& top, Text group) {
    const std::vector<Text> above = split(top, "/");
    const std::vector<Text> steps = split(group, "/");
    const auto [unmatched, below] = std::ranges::mismatch(above, steps);
    if (unmatched != above.end() || std::ranges::contains(below, steps.end(), "..")) return {};
    std::vector<std::string> folders{mount_point + '/'};
    for (auto step = below; step != steps.end(); ++step) folders.push_back(folders.back() + std::string(*step) + '/');
    std::ranges::reverse(folders);
    return folders;
  }

  const std::string& root_;
  const std::string memberships_, mounts_;
};

void bound_memory(MemoryBound& bound, std::optional<std::uint64_t> bytes, tally_limit_source source, std::string path) {
  if (bytes && *bytes < std::min(bound.bytes, kUnlimited)) bound = {*bytes, source, std::move(path)};
}

void bound_cpus(unsigned& cpus, std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
  if (quota.value_or(0) == 0 || period.value_or(0) == 0) return;
  cpus = static_cast<unsigned>(std::min<std::uint64_t>(cpus, (*quota - 1) / *period + 1));
}

void read_version_2(const Hierarchies& all, CgroupBounds& bounds) {
  for (const std::string& folder : all.folders("")) {
    const std::string path = folder + "memory.max";
    bound_memory(bounds.memory, number_at(all.read(path), 0), TALLY_LIMIT_CGROUP_V2, path);
    const std::string quota_and_period = all.read(folder + "cpu.max");
    bound_cpus(bounds.cpus, number_at(quota_and_period, 0), number_at(quota_and_period, 1));
  }
}

void read_version_1_memory(const Hierarchies& all, CgroupBounds& bounds) {
  const std::vector<std::string> folders = all.folders("memory");
  if (folders.empty()) return;
  // The kernel's own figure takes in the ancestors that a container does not see, and leaves out those whose
  // `use_hierarchy` is off. The groups' files then only say whose limit that is, unless a sandbox has no such figure.
  const std::string figures_path = folders.front() + "memory.stat";
  const std::string figures = all.read(figures_path);
  const std::size_t line = std::min(figures.find("hierarchical_memory_limit "), figures.size());
  const std::optional<std::uint64_t> in_force = number_at(Text(figures).substr(line), 1);
  if (in_force >= kUnlimited) return;
  for (const std::string& folder : folders) {
    const std::string path = folder + "memory.limit_in_bytes";
    const std::optional<std::uint64_t> bytes = number_at(all.read(path), 0);
    if (bytes >= in_force) bound_memory(bounds.memory, bytes, TALLY_LIMIT_CGROUP_V1, path);
  }
  bound_memory(bounds.memory, in_force, TALLY_LIMIT_CGROUP_V1, figures_path);
}

void read_version_1_cpus(const Hierarchies& all, CgroupBounds& bounds) {
  for (const std::string& folder : all.folders("cpu")) {
    if (const auto quota = number_at(all.read(folder + "cpu.cfs_quota_us"), 0)) {
      bound_cpus(bounds.cpus, quota, number_at(all.read(folder + "cpu.cfs_period_us"), 0));
    }
  }
}

}  // namespace

CgroupBounds read_cgroup_bounds(const std::string& root) {
  const Hierarchies all(root);
  CgroupBounds bounds;
  read_version_2(all, bounds);
  read_version_1_memory(all, bounds);
  read_version_1_cpus(all, bounds);
  return bounds;
}

}  // namespace tally
