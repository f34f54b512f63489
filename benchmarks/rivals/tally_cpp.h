// Tally, through its C++ layer. A `tally::Root` holds its own variable, which a workload's root does not, so roots make
// the two inline calls that it would.
#pragma once

#include <tally/tally.hpp>

#include "rivals/tally_rival.h"

namespace tally::bench {

class CppTally : public TallyRival {
 public:
  using TallyRival::TallyRival;

  void with_mutator(auto body) { TallyRival::with_mutator<CppMutator>(body); }

 private:
  struct AnyObject {
    tally_header header;
  };

  struct CppMutator : TallyMutator {
    [[gnu::always_inline]] void* allocate(Request request, std::size_t size) const {
      const api::MutatorRef mutator(self);
      const api::Type<AnyObject> type{request.type};
      return allocated(request.fill == Fill::kZeroed ? mutator.make(type, size) : mutator.make_uninit(type, size));
    }
    template <class T>
    [[gnu::always_inline]] void store(void* object, T*& field, std::type_identity_t<T*> ref) const {
      api::MutatorRef(self).store_at(object, field, ref);
    }
  };
};

}  // namespace tally::bench
