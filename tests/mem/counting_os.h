#pragma once

#include <algorithm>
#include <cstdint>
#include <set>

#include "base/check.h"
#include "base/os.h"

namespace tally {

// Keeps its own count of what a heap holds, page by page. It can pretend to have larger pages, and refuse memory.
class CountingOs final : public Os {
 public:
  explicit CountingOs(std::size_t page_bytes) : page_bytes_(std::max(page_bytes, Os::page_bytes())) {}

  [[nodiscard]] std::uint64_t held_bytes() const { return committed_pages_.size() * page_bytes_ + allocated_bytes_; }
  [[nodiscard]] std::uint64_t reserved_bytes() const { return reserved_bytes_; }
  [[nodiscard]] std::uint64_t merged_bytes() const { return merged_bytes_; }
  // Every request that can fail does so, from the `count`th next one on.
  void refuse_after(std::uint64_t count) { granted_requests_ = count; }

  Address try_reserve(std::size_t bytes, std::size_t alignment) noexcept override {
    if (!grant()) return {};
    reserved_bytes_ += bytes;
    return Os::try_reserve(bytes, alignment);
  }
  void unreserve(Address start, std::size_t bytes) noexcept override {
    forget(start, bytes);
    reserved_bytes_ -= bytes;
    Os::unreserve(start, bytes);
  }
  bool try_commit(Address start, std::size_t bytes) noexcept override {
    expect_whole_pages(start, bytes);
    if (!grant()) return false;
    for (Address page = start; page < start + bytes; page = page + page_bytes_) committed_pages_.insert(page);
    return Os::try_commit(start, bytes);
  }
  void decommit(Address start, std::size_t bytes) noexcept override {
    forget(start, bytes);
    Os::decommit(start, bytes);
  }
  void use_huge_pages(Address start, std::size_t bytes, bool wanted) noexcept override {
    expect_whole_pages(start, bytes);
    Os::use_huge_pages(start, bytes, wanted);
  }
  void merge_into_huge_pages(Address start, std::size_t bytes) noexcept override {
    // It makes every page resident.
    for (Address page = start; page < start + bytes; page = page + page_bytes_) committed_pages_.insert(page);
    merged_bytes_ += bytes;
    Os::merge_into_huge_pages(start, bytes);
  }
  void* try_allocate(std::size_t bytes) noexcept override {
    if (!grant()) return nullptr;
    allocated_bytes_ += bytes;
    return Os::try_allocate(bytes);
  }
  void deallocate(void* block, std::size_t bytes) noexcept override {
    allocated_bytes_ -= bytes;
    Os::deallocate(block, bytes);
  }
  bool try_start_thread(pthread_t& thread, void* (*run)(void*), void* argument) noexcept override {
    return grant() && Os::try_start_thread(thread, run, argument);
  }
  [[nodiscard]] std::size_t page_bytes() const noexcept override { return page_bytes_; }

 private:
  bool grant() { return granted_requests_ != 0 && granted_requests_-- != 0; }
  // A kernel with pages of this size would refuse anything else, or round it.
  void expect_whole_pages(Address start, std::size_t bytes) const {
    check((start.bits | bytes) % page_bytes_ == 0, "the OS is given whole pages");
  }
  void forget(Address start, std::size_t bytes) {
    expect_whole_pages(start, bytes);
    committed_pages_.erase(committed_pages_.lower_bound(start), committed_pages_.lower_bound(start + bytes));
  }

  const std::size_t page_bytes_;
  std::set<Address> committed_pages_;
  std::uint64_t allocated_bytes_ = 0;
  std::uint64_t reserved_bytes_ = 0;
  std::uint64_t merged_bytes_ = 0;
  std::uint64_t granted_requests_ = UINT64_MAX;
};

}  // namespace tally
