#include "base/linked_list.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

namespace tally {
namespace {

struct Node {
  int value = 0;
  Node* next = nullptr;
};

TEST(LinkedList, AgreesWithADeque) {
  std::deque<Node> storage;
  LinkedList<Node> list;
  std::deque<int> model;
  std::mt19937 random(1);
  const auto is_even = [](int value) { return value % 2 == 0; };

  for (int step = 0; step < 5000; ++step) {
    switch (random() % 5) {
      case 0:
        list.push_front(storage.emplace_back(Node{step}));
        model.push_front(step);
        break;
      case 1:
        list.push_back(storage.emplace_back(Node{step}));
        model.push_back(step);
        break;
      case 2:
        ASSERT_EQ(list.pop_front() == nullptr, model.empty());
        if (!model.empty()) model.pop_front();
        break;
      case 3: {
        const auto window_end = model.begin() + std::min<std::size_t>(3, model.size());
        const auto expected = std::find_if(model.begin(), window_end, is_even);
        ASSERT_EQ(list.pop_first(3, [&](const Node& node) { return is_even(node.value); }) == nullptr,
                  expected == window_end);
        if (expected != window_end) model.erase(expected);
        break;
      }
      default:
        list.drain([&](Node& node) { list.push_front(node); });
        std::reverse(model.begin(), model.end());
    }
    std::deque<int> contents;
    for (const Node& node : list) contents.push_back(node.value);
    ASSERT_EQ(contents, model);
    ASSERT_EQ(list.size(), model.size());
  }
}

}  // namespace
}  // namespace tally
