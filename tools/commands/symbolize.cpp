#include "commands/shared_options.h"
#include "input/tally_reader.h"
#include "io/replacing_file.h"
#include "io/terminal.h"
#include "trace/encoder.h"
#include "trace_reader/reader.h"

namespace tally::tool {
namespace {

void append_symbols(const std::vector<ResolvedFrame>& frames, ReplacingFile& output) {
  trace::Encoder encoder;
  for (const auto& [frame, symbols] : frames) {
    trace::Fields fields;
    fields.number(frame).number(symbols.size());
    for (const trace::Symbol& symbol : symbols) fields.text(symbol.function).text(symbol.file).number(symbol.line);
    encoder.record(trace::Record::kSymbols, fields);
    if (encoder.is_full()) output.write(encoder.take_chunk());
  }
  if (!encoder.is_empty()) output.write(encoder.take_chunk());
}

class SymbolizeCommand final : public Command {
 public:
  void describe(Usage& usage) override {
    usage.name = "symbolize";
    usage.summary = "Write a copy of a trace with its native symbols inside, which needs no binaries";
    usage.examples = R"(  tally symbolize app.trace -o named.trace                    before the binaries are rebuilt
  tally symbolize app.trace -o app.trace --sysroot image/     in place, from a container's files
  tally symbolize app.trace -o named.trace --debug-dir debug/ for stripped binaries)";
    usage.argument("TRACE", "From --mem-trace; - is standard input", path_);
    usage.text("-o,--output", "FILE", "Where to write; it may be TRACE itself", output_path_).is_required = true;
    add_symbol_options(usage, symbols_);
  }

  Status run() override {
    InputFile input(path_);
    if (!is_tally_trace(input)) fail("{} is not a Tally trace; heaptrack's files have their symbols already", path_);
    ReplacingFile output(output_path_);

    // Bytes are held back until they make a whole chunk, since the symbols must follow one.
    std::string held;
    std::uint64_t written = 0;
    const auto write_whole_chunks = [&](const trace::Reader& source) {
      const std::size_t whole = source.whole_bytes() - std::exchange(written, source.whole_bytes());
      output.write(std::string_view(held).substr(0, whole));
      held.erase(0, whole);
    };
    trace::Reader reader([&](char* into, std::size_t room) {
      write_whole_chunks(reader);
      const std::size_t bytes = input.read({into, room});
      held.append(into, bytes);
      return bytes;
    });
    try {
      while (reader.next() != trace::Event::kEnd) {
      }
    } catch (const trace::Damage& damage) {
      fail("{}: {}", path_, damage.what());
    }
    write_whole_chunks(reader);
    if (written == 0) fail("{} is cut before its first record", path_);
    if (!reader.is_complete()) warn(fmt::format("{} is cut short; it was copied as far as it goes", path_));

    append_symbols(resolve_native_frames(reader, symbols_), output);
    output.commit();
    return Status::kDone;
  }

 private:
  std::string path_;
  std::string output_path_;
  SymbolOptions symbols_;
};

}  // namespace

std::unique_ptr<Command> make_symbolize_command() { return std::make_unique<SymbolizeCommand>(); }

}  // namespace tally::tool
