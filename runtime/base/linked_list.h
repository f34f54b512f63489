#pragma once

#include <cstddef>
#include <utility>

namespace tally {

// A singly linked list through a member of its elements, so that no operation allocates or fails. It owns nothing.
template <class T, T* T::* kNext = &T::next>
class LinkedList {
 public:
  class Iterator {
   public:
    explicit Iterator(T* at) : at_(at) {}
    T& operator*() const { return *at_; }
    Iterator& operator++() {
      at_ = at_->*kNext;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    T* at_;
  };

  [[nodiscard]] Iterator begin() const { return Iterator(head_); }
  [[nodiscard]] Iterator end() const { return Iterator(nullptr); }
  [[nodiscard]] bool empty() const { return head_ == nullptr; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* front() const { return head_; }

  void push_front(T& element) {
    if (empty()) tail_ = &element;
    element.*kNext = std::exchange(head_, &element);
    ++size_;
  }

  void push_back(T& element) {
    element.*kNext = nullptr;
    (empty() ? head_ : tail_->*kNext) = &element;
    tail_ = &element;
    ++size_;
  }

  // Leaves `other` empty.
  void append(LinkedList& other) {
    if (other.empty()) return;
    (empty() ? head_ : tail_->*kNext) = other.head_;
    tail_ = other.tail_;
    size_ += std::exchange(other, {}).size_;
  }

  // Null when empty.
  T* pop_front() { return empty() ? nullptr : remove_after(nullptr); }

  // Removes the first of the first `within` elements that matches. Null if none does.
  template <class Predicate>
  T* pop_first(std::size_t within, Predicate matches) {
    T* previous = nullptr;
    for (T* at = head_; at != nullptr && within-- > 0; previous = std::exchange(at, at->*kNext)) {
      if (matches(*at)) return remove_after(previous);
    }
    return nullptr;
  }

  // Empties the list, then visits what it held, in order. `visit` may free an element or put it on any list.
  template <class Visit>
  void drain(Visit visit) {
    for (T* at = std::exchange(*this, {}).head_; at != nullptr;) visit(*std::exchange(at, at->*kNext));
  }

 private:
  T* remove_after(T* previous) {
    T*& link = previous == nullptr ? head_ : previous->*kNext;
    T* removed = std::exchange(link, link->*kNext);
    if (removed == tail_) tail_ = previous;
    --size_;
    return removed;
  }

  T* head_ = nullptr;
  T* tail_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace tally
