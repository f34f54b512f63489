#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <memory_resource>
#include <span>
#include <vector>

#include "base/address.h"
#include "mem/metadata.h"

namespace tally {

// A hash table of nodes that have a `chained` member, by the address that `KeyOf` gives for each. Several may share a
// key. No operation fails: without memory for more buckets, the chains grow longer.
template <class Node, Node* Node::* kChained, class KeyOf>
class AddressTable {
 public:
  AddressTable(Metadata& metadata, KeyOf key_of) noexcept : key_of_(key_of), grown_(&metadata) {}
  AddressTable(const AddressTable&) = delete;
  AddressTable& operator=(const AddressTable&) = delete;

  void add(Node& node) noexcept {
    if (++size_ == 2 * attempted_) rehash(attempted_ = 2 * size_);
    link(node);
  }

  // Null if there is none.
  [[nodiscard]] Node* find(Address key) noexcept { return *find_from(&bucket(key), key); }

  // Removes the nodes with that key, and visits them.
  template <class Visit>
  void take(Address key, Visit visit) noexcept {
    for (Node** at = find_from(&bucket(key), key); *at != nullptr; at = find_from(at, key)) {
      --size_;
      visit(*std::exchange(*at, (*at)->*kChained));
    }
  }

  // Gives memory back after many removals.
  void shrink() noexcept {
    if (size_ * 8 < attempted_ && attempted_ > kFewBuckets) rehash(attempted_ = std::bit_ceil(size_ | kFewBuckets / 2));
  }

  template <class Visit>
  void take_all(Visit visit) noexcept {
    if (std::exchange(size_, 0) != 0) empty_buckets(buckets_, visit);
  }

 private:
  static constexpr std::size_t kFewBuckets = 16;

  // Objects that are near each other get buckets that are, within each 4 KiB: that keeps the table's misses few.
  Node*& bucket(Address key) noexcept {
    const std::uint64_t scattered = (key.bits >> 12) * 0x9e3779b97f4a7c15 >> 32;
    return buckets_[(scattered + (key.bits >> 4)) & (buckets_.size() - 1)];
  }

  void link(Node& node) noexcept { node.*kChained = std::exchange(bucket(key_of_(node)), &node); }

  Node** find_from(Node** at, Address key) noexcept {
    while (*at != nullptr && key_of_(**at) != key) at = &((*at)->*kChained);
    return at;
  }

  template <class Visit>
  static void empty_buckets(std::span<Node*> buckets, Visit visit) noexcept {
    for (Node*& first : buckets) {
      while (first != nullptr) visit(*std::exchange(first, first->*kChained));
    }
  }

  void rehash(std::size_t count) noexcept {
    std::pmr::vector<Node*> other(grown_.get_allocator());
    if (count > kFewBuckets && !try_grow([&] { other.resize(count); })) return;
    if (other.empty() && grown_.empty()) return;
    grown_.swap(other);
    const std::span<Node*> old = std::exchange(buckets_, grown_.empty() ? std::span<Node*>(few_) : grown_);
    empty_buckets(old, [&](Node& node) { link(node); });
  }

  KeyOf key_of_;
  std::array<Node*, kFewBuckets> few_{};
  std::pmr::vector<Node*> grown_;
  std::span<Node*> buckets_ = few_;
  std::size_t attempted_ = kFewBuckets;  // The number of buckets that it last asked for.
  std::size_t size_ = 0;
};

}  // namespace tally
