#include "vm/error.h"

namespace scheme {

void fail(std::string_view message, Value irritant) { throw Failure{std::string(message), irritant}; }

void fail_expecting(const char* what, Value got) { fail(std::string("expected ") + what + ", got", got); }

}  // namespace scheme
