// A program for heaptrack to record, with inlined calls, templates, operator new and leaks. Its argument scales it.
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace {

void* volatile escaped;

[[gnu::always_inline]] inline void lose(std::size_t bytes) { escaped = std::malloc(bytes); }

[[gnu::noinline]] void lose_some(int count) {
  for (int index = 0; index < count; ++index) lose(100 + index % 7);
  escaped = new double[count];
}

[[gnu::noinline]] void accepted_leak() {
  lose(4321);
  escaped = nullptr;
}

[[gnu::noinline]] std::size_t build_index(int words) {
  std::map<std::string, std::vector<int>> index;
  for (int word = 0; word < words; ++word) index[std::string(20 + word % 90, 'a')].push_back(word);
  return index.size();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const int scale = static_cast<int>(std::strtol(argv[1], nullptr, 10));
  lose_some(50 * scale);
  accepted_leak();
  return build_index(20'000 / scale) != 0 ? 0 : 1;
}
