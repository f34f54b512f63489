#pragma once

#include <utility>

namespace tally {

// A doubly linked list through its elements' `previous` and `next`, for those that leave from the middle. It owns
// nothing, and no operation allocates or fails.
template <class T>
class TwoWayList {
 public:
  [[nodiscard]] T* front() const { return head_; }

  void push_front(T& element) {
    element.previous = nullptr;
    element.next = std::exchange(head_, &element);
    if (element.next != nullptr) element.next->previous = &element;
  }

  void remove(T& element) {
    (element.previous == nullptr ? head_ : element.previous->next) = element.next;
    if (element.next != nullptr) element.next->previous = element.previous;
  }

  // `visit` may remove the element that it is given, and then free it or put it on another list.
  template <class Visit>
  void for_each(Visit visit) const {
    for (T* at = head_; at != nullptr;) visit(*std::exchange(at, at->next));
  }

 private:
  T* head_ = nullptr;
};

}  // namespace tally
