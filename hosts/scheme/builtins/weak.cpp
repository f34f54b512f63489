// Ephemerons, weak boxes and guardians.
#include <array>

#include "builtins/builtins.h"

namespace scheme {
namespace {

Value ephemeron_arg(Value value) { return checked(value, is(value, Type::kEphemeron), "an ephemeron"); }

Value unless_cleared(Value field, Value otherwise) { return field != kUndefined ? field : otherwise; }

Value weak_box_value(Machine& /*m*/, Arguments a) {
  checked(a[0], is(a[0], Type::kWeakBox), "a weak box");
  return unless_cleared(as<Ephemeron>(a[0])->key, a.size() > 1 ? a[1] : kFalse);
}

Value guardian_add(Machine& m, Arguments a) {
  m.housekeeper.guard(a[0], a[1], a[2]);
  return kUnspecified;
}

constexpr auto kWeakPrimitives = std::to_array<Primitive>({
    {"make-ephemeron", 2, 2, RETURNING(make_ephemeron(m.heap, Type::kEphemeron, a[0], a[1]))},
    {"ephemeron?", 1, 1, RETURNING(boolean(is(a[0], Type::kEphemeron)))},
    {"ephemeron-broken?", 1, 1, RETURNING(boolean(is_broken(ephemeron_arg(a[0]))))},
    {"ephemeron-key", 1, 1, RETURNING(unless_cleared(as<Ephemeron>(ephemeron_arg(a[0]))->key, kFalse))},
    {"ephemeron-datum", 1, 1, RETURNING(unless_cleared(as<Ephemeron>(ephemeron_arg(a[0]))->datum, kFalse))},
    {"reference-barrier", 1, 1, RETURNING(kUnspecified)},
    {"make-weak-box", 1, 1, RETURNING(make_ephemeron(m.heap, Type::kWeakBox, a[0], kFalse))},
    {"weak-box?", 1, 1, RETURNING(boolean(is(a[0], Type::kWeakBox)))},
    {"weak-box-value", 1, 2, weak_box_value},
    {"%guardian-add!", 3, 3, guardian_add},
    {"%guardian-take!", 1, 1, RETURNING(take_from_guardian(m.heap, a[0]))},
});

}  // namespace

Primitives weak_primitives() { return kWeakPrimitives; }

}  // namespace scheme
