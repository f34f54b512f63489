#include "gc/fuzz/model.h"

#include <algorithm>

#include "stats/metrics.h"

namespace tally::fuzz {

std::uint64_t Word::encoded() const {
  return target == nullptr ? bits : bits | reinterpret_cast<std::uintptr_t>(target->address);
}

void Model::expect_equal(std::uint64_t actual, std::uint64_t expected, std::string_view what) {
  if (actual == expected || !failure_.empty()) return;
  failure_ = "after collection " + std::to_string(collections_) + ", " + std::string(what) + " is " +
             std::to_string(actual) + ", not " + std::to_string(expected);
}

Object& Model::add_object(void* address, tally_type type, std::size_t size, bool non_movable) {
  Object& object = *objects_.emplace_back(std::make_unique<Object>());
  object.type = type;
  object.asked_non_movable = non_movable;
  if (non_movable) object.space = TALLY_SPACE_NON_MOVABLE;
  if (size > TALLY_MAX_SMALL_SIZE) object.space = TALLY_SPACE_HUMONGOUS;
  object.address = static_cast<tally_word*>(address);
  object.words.resize((size + 7) / 8);
  for (tally_space_stats* books : {&spaces_[object.space], &sum_}) {
    books->allocated_bytes += object.bytes();
    books->footprint_bytes += object.bytes();
    ++books->allocated_objects;
    ++books->footprint_objects;
    books->peak_bytes = std::max(books->peak_bytes, books->footprint_bytes);
  }
  return object;
}

void Model::follow_collection(const tally_gc_event& end) {
  if (!failure_.empty()) return;
  ++collections_;
  const bool is_full = end.kind != TALLY_COLLECT_YOUNG;
  const tally_space_stats before = sum_;
  const std::uint64_t promoted_before = promoted_bytes_;
  trace(is_full);
  if (!failure_.empty()) return;
  sweep(is_full);
  check_books();
  check_event(end, before);
  expect_equal(end.promoted_bytes, promoted_bytes_ - promoted_before, "the event's promoted bytes");
}

// A young collection keeps every old object, dead or alive, and so all that they refer to.
void Model::trace(bool is_full) {
  for (const auto& object : objects_) {
    object->is_reached = object->is_old && !is_full;
    if (object->is_reached) unscanned_.push_back(object.get());
  }
  for (const Root& root : roots_) {
    reach(root.expected, root.handle != nullptr ? tally_handle_get_value(root.handle) : root.variable, is_full);
  }
  while (!unscanned_.empty() && failure_.empty()) {
    const Object& object = *unscanned_.back();
    unscanned_.pop_back();
    for (std::size_t word = 1; word < object.words.size(); ++word) {
      reach(object.words[word], object.address[word], is_full);
    }
    check_object(object);
  }
}

// The first reference to an object tells where it is now. All others must agree.
void Model::reach(const Word& expected, std::uint64_t actual, bool is_full) {
  Object* target = expected.target;
  if (target != nullptr && !target->is_reached) {
    auto* address = reinterpret_cast<tally_word*>(actual & encoding_.address_mask);
    if (address != target->address) {
      expect_equal(target->space, TALLY_SPACE_OBJECT, "the space of an object that moved");
      for (tally_space_stats* books : {&spaces_[target->space], &sum_}) {
        books->moved_bytes += target->bytes();
        ++books->moved_objects;
      }
    }
    target->address = address;
    target->is_reached = true;
    unscanned_.push_back(target);
  }
  expect_equal(actual, expected.encoded(), is_full ? "a slot (full collection)" : "a slot (young collection)");
}

void Model::sweep(bool is_full) {
  for (tally_type_stats& type : types_) type.kept_bytes = type.kept_objects = 0;
  for (const auto& object : objects_) {
    if (object->is_reached) {
      if (!object->is_old) promoted_bytes_ += object->bytes();
      object->is_old = true;
      types_[object->type - 1].kept_bytes += object->bytes();
      ++types_[object->type - 1].kept_objects;
      continue;
    }
    for (tally_space_stats* books : {&spaces_[object->space], &sum_}) {
      books->freed_bytes += object->bytes();
      books->footprint_bytes -= object->bytes();
      ++books->freed_objects;
      --books->footprint_objects;
    }
  }
  std::erase_if(objects_, [](const auto& object) { return !object->is_reached; });
  if (!is_full) return;
  const auto take_as_live = [](tally_space_stats& books) {
    books.live_bytes = books.footprint_bytes;
    books.live_objects = books.footprint_objects;
  };
  std::ranges::for_each(spaces_, take_as_live);
  take_as_live(sum_);
  for (tally_type_stats& type : types_) {
    type.live_bytes = type.kept_bytes;
    type.live_objects = type.kept_objects;
  }
}

void Model::check_object(const Object& object) {
  expect_equal(tally_type_of(object.address), object.type, "an object's type");
  expect_equal(tally_size_of(object.address), object.bytes(), "an object's size");
  expect_equal(object.header().vm_bits, object.vm_bits, "an object's VM bits");
  for (std::size_t word = 1; word < object.words.size(); ++word) {
    expect_equal(object.address[word], object.words[word].encoded(), "an object's word");
  }
}

void Model::check_event(const tally_gc_event& end, const tally_space_stats& before) {
  expect_equal(end.number, collections_, "the event's number");
  expect_equal(end.footprint_before_bytes, before.footprint_bytes, "the event's footprint before");
  expect_equal(end.footprint_after_bytes, sum_.footprint_bytes, "the event's footprint after");
  expect_equal(end.freed_bytes, sum_.freed_bytes - before.freed_bytes, "the event's freed bytes");
  expect_equal(end.freed_objects, sum_.freed_objects - before.freed_objects, "the event's freed objects");
  expect_equal(end.moved_bytes, sum_.moved_bytes - before.moved_bytes, "the event's moved bytes");
  expect_equal(end.moved_objects, sum_.moved_objects - before.moved_objects, "the event's moved objects");
}

void Model::check_space(const tally_space_stats& actual, const tally_space_stats& expected, std::string_view name) {
  const auto check = [&](const metrics::Metric<tally_space_stats>& metric) {
    if (metric.field == &tally_space_stats::committed_bytes || actual.*metric.field == expected.*metric.field) return;
    expect_equal(actual.*metric.field, expected.*metric.field, std::string(name) + "." + metric.key);
  };
  std::ranges::for_each(metrics::kUsageMetrics, check);
  std::ranges::for_each(metrics::kLiveMetrics, check);
  expect_equal(std::min(actual.committed_bytes, actual.footprint_bytes), actual.footprint_bytes, "committed, if short");
}

void Model::check_books() {
  const tally_stats stats = tally_stats_read(heap_);
  for (std::size_t space = 0; space < kSpaces; ++space) {
    check_space(stats.spaces[space], spaces_[space], tally_space_name(static_cast<tally_space>(space)));
  }
  check_space(stats.heap, sum_, "heap");
  expect_equal(std::max(stats.total.committed_bytes, stats.limit_bytes), stats.limit_bytes, "committed, if too high");
  for (tally_type type = 1; type <= types_.size(); ++type) {
    const tally_type_stats actual = tally_type_stats_read(heap_, type);
    for (const auto& metric : metrics::kTypeMetrics) {
      expect_equal(actual.*metric.field, types_[type - 1].*metric.field, metric.key);
    }
  }
  const tally_gc_stats gc = tally_gc_stats_read(heap_);
  expect_equal(gc.collections, collections_, "the number of collections");
  expect_equal(gc.promoted_bytes, promoted_bytes_, "the promoted bytes");
}

}  // namespace tally::fuzz
