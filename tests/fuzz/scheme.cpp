// tally-scheme's reader and compiler. No input is run: a program may loop for ever, and write any file.
#include <algorithm>

#include "builtins/builtins.h"
#include "compiler/compiler.h"
#include "fuzz/fuzz.h"
#include "support/test_heap.h"
#include "text/printer.h"
#include "text/reader.h"

namespace tally::fuzz {
namespace {

// Each datum of `text`, as `write-shared` writes it.
std::string written(scheme::Heap& heap, std::string_view text) {
  scheme::Arena arena(heap);
  std::string all;
  for (const scheme::Syntax* datum : read_all(std::string(text), arena, 0)) {
    all.append(print(to_value(heap, datum), scheme::Style::kWriteShared)).push_back('\n');
  }
  return all;
}

}  // namespace

void scheme_reader(std::string_view input) {
  static const test::OwnedHeap owner = test::make_heap({"--mem-idle=off"});
  static scheme::Heap heap(owner.get());
  std::string first;
  try {
    first = written(heap, input);
  } catch (const scheme::Failure& failure) {
    return require(failure.kind == scheme::ErrorKind::kRead && failure.where.line != 0, "a read error names its line");
  }
  require(written(heap, first) == first, "what `write` writes reads back as the same");
}

// The small limit ends an endless macro sooner than the compiler's own limits would.
void scheme_compiler(std::string_view input) {
  std::string folded(input);
  std::ranges::transform(folded, folded.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (folded.contains("include")) return;  // It would read files outside the scratch folder.

  const test::OwnedHeap owner = test::make_heap({"--mem-limit=6M", "--gc-threads=1"});
  scheme::Machine machine(owner.get(), scheme::all_primitives());
  scheme::Compiler compiler(machine, scheme::kPrelude);
  try {
    const std::size_t file = compiler.open(write_scratch("program.scm", input), scheme::kFalse);
    while (compiler.compile_next(file) != scheme::kFalse) {
    }
  } catch (const scheme::Failure& failure) {
    require(!failure.message.empty(), "an error has a message");
  }
}

}  // namespace tally::fuzz
