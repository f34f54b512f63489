// A weak intern table, which a young collection need not walk.
#include <cstdio>
#include <cstring>
#include <string>
#include <tally/weak.hpp>
#include <unordered_map>
#include <vector>

struct String {
  tally_header header;
  char text[8];  // And as many more as it needs.
};

struct InternTable {
  String* intern(tally::MutatorRef self, tally::Type<String> type, const std::string& text) {
    if (auto found = all.find(text); found != all.end()) return found->second;
    String* string = self.make(type, sizeof(String) + text.size());  // May collect, and so change the table.
    if (string == nullptr) return nullptr;
    std::memcpy(&string->header + 1, text.data(), text.size());
    recent.push_back(text);
    return all[text] = string;
  }

  void sweep(tally_visitor* visitor) {
    auto follow = [&](auto entry) {
      entry->second = tally::survivor(visitor, entry->second);
      return entry->second != nullptr ? std::next(entry) : all.erase(entry);
    };
    if (tally_visitor_is_young(visitor)) {
      for (const std::string& text : recent) follow(all.find(text));
    } else {
      for (auto entry = all.begin(); entry != all.end();) entry = follow(entry);
    }
    recent.clear();
  }

  std::unordered_map<std::string, String*> all;
  std::vector<std::string> recent;
};

int main() {
  tally::Heap heap;
  auto type = heap.register_type<String>({.name = "string"});
  tally::Mutator self(heap);
  InternTable table;
  tally::WeakRootCallback sweeper(heap, [&](tally_visitor* visitor) { table.sweep(visitor); });

  tally::Root lambda(self, table.intern(self, type, "lambda"));
  for (int i = 0; i < 100; i++) table.intern(self, type, "g" + std::to_string(i));
  self.collect(TALLY_COLLECT_COMPACT);
  std::printf("%zu interned; the same string: %d\n", table.all.size(), table.intern(self, type, "lambda") == lambda);
}

/* Prints:
1 interned; the same string: 1
*/
