// A server that parses documents into trees of arrays and strings, and keeps the most recent ones.

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
struct Documents {
  static constexpr std::size_t kKept = 2000;
  static constexpr std::size_t kParsed = 40'000;
  static constexpr int kDepth = 4;
  static constexpr std::size_t kMostChildren = 6, kMostWords = 9;

  using Text = Blob<M, 3>;
  struct Element;
  using Elements = Table<M, Element, 2>;
  struct Element {
    static constexpr tally_type kType = 1;
    static constexpr tally_type_info layout() {
      return {.name = "element", .refs = TALLY_REF(Element, text) | TALLY_REF(Element, children)};
    }

    [[no_unique_address]] typename M::Header header;
    Text* text;
    Elements* children;
    std::size_t child_count;
  };

  // The shape is fixed, so that the live size is steady.
  static std::size_t child_count(int depth, std::size_t position) {
    return depth == 0 ? 0 : 1 + (position + depth) % kMostChildren;
  }

  static std::uint64_t mean_bytes(int depth, std::size_t position) {
    const std::size_t count = child_count(depth, position);
    std::uint64_t bytes =
        sizeof(Element) + Text::bytes((1 + kMostWords) / 2) + (count == 0 ? 0 : Elements::bytes(count));
    for (std::size_t i = 0; i < count; i++) bytes += mean_bytes(depth - 1, position + i);
    return bytes;
  }

  static std::uint64_t peak_live_bytes(double scale) { return (scaled(kKept, scale) + 1) * mean_bytes(kDepth, 0); }

  static Element* parse(M m, Random& random, int depth, std::size_t position) {
    Text* text = Text::create(m, 1 + random.below(kMostWords), random.below(1000));
    Root text_root(m, text);
    const std::size_t count = child_count(depth, position);
    Elements* children = count == 0 ? nullptr : Elements::create(m, count);
    Root children_root(m, children);
    for (std::size_t i = 0; i < count; i++) {
      Element* child = parse(m, random, depth - 1, position + i);
      m.store(children, children->at(i), child);
    }
    Element* element = make<Element>(m);
    element->text = text;
    element->children = children;
    element->child_count = count;
    return element;
  }

  // Its last use.
  static std::uint64_t render(M m, Element* element) {
    std::uint64_t digest = element->text->digest();
    for (std::size_t i = 0; i < element->child_count; i++) digest = 3 * digest + render(m, element->children->at(i));
    if (element->children != nullptr) m.release(element->children);
    m.release(element->text);
    m.release(element);
    return digest;
  }

  static std::uint64_t run(M m, double scale) {
    define<Element, Elements, Text>(m);
    const std::size_t kept = scaled(kKept, scale);
    Elements* recent = Elements::create(m, kept);
    Root root(m, recent);
    Random random;
    std::uint64_t checksum = 0;
    std::size_t next = 0;
    for (std::size_t i = scaled(kParsed, scale); i > 0; i--) {
      Element* document = parse(m, random, kDepth, 0);
      if (random.below(4) == 0) {
        Element*& slot = recent->at(next++ % kept);
        Element* oldest = slot;
        m.store(recent, slot, document);
        document = oldest;
      }
      if (document != nullptr) checksum += render(m, document);
    }
    return checksum;
  }
};

const Registration<Documents> kRegistration("documents", "trees of arrays and strings; one in four is kept a while");

}  // namespace
}  // namespace tally::bench
