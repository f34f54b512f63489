#include "builtins/builtins.h"

namespace scheme {

std::vector<Primitive> all_primitives() {
  std::vector<Primitive> all;
  for (const Primitives group :
       {number_primitives(), data_primitives(), sequence_primitives(), text_primitives(), port_primitives(),
        system_primitives(), table_primitives(), weak_primitives(), trace_primitives()}) {
    all.append_range(group);
  }
  return all;
}

}  // namespace scheme
