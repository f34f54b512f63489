#include <unistd.h>

#include <algorithm>

#include "commands/shared_options.h"
#include "export/formats.h"
#include "io/input_file.h"

namespace tally::tool {
namespace {

struct Format {
  std::string_view name;
  std::string_view ending;  // Of a file's name, before any ".gz" or ".zst".
  void (*write)(const Request&, Output&);
  bool is_binary = false;
};

constexpr auto kFormats = std::to_array<Format>({
    {"html", ".html", export_html},
    {"folded", ".folded", export_folded},
    {"pprof", ".pb", export_pprof, true},
    {"massif", ".massif", export_massif},
    {"heaptrack", ".heaptrack", export_heaptrack},
    {"perfetto", ".pftrace", export_perfetto, true},
    {"csv", ".csv", export_csv},
});

class ExportCommand final : public Command {
 public:
  void describe(Usage& usage) override {
    usage.name = "export";
    usage.summary = "Write an HTML report, or a file for another viewer";
    usage.examples =
        "tally export app.trace -o report.html\n"
        "tally export app.trace --format folded --cost leaked -o - | flamegraph.pl >leaks.svg\n"
        "tally export app.trace -o app.pb.gz && go tool pprof -top -sample_index=peak app.pb.gz\n"
        "tally export app.trace --by type -o types.csv";
    add_trace_argument(usage, request_.trace_path);
    usage.text("-o,--output", "FILE", "- is standard output; a name that ends in .gz or .zst is compressed", path_)
        .is_required = true;
    std::vector<std::string> names;
    std::string endings;
    for (const Format& format : kFormats) {
      names.emplace_back(format.name);
      endings.append(" ").append(format.ending);
    }
    usage.choice("--format", names, "By default, what the file's ending says:" + endings, format_name_);
    usage.add(
        "--cost", "COST",
        "allocations, temporary, leaked, peak, bytes or another of the report's: what folded stacks count, CSV is "
        "sorted by, and pprof and HTML show first",
        [this](const std::string& name) { request_.chosen_cost = &cost_kind(name); });
    usage.choice("--by", {"site", "stack", "type", "space", "owner", "thread", "time"},
                 "What a row of CSV stands for; the default is site", request_.csv_rows);
    add_profile_options(usage, request_.profile);
    add_stack_options(usage, request_.stacks);
  }

  Status run() override {
    const Format& format = chosen_format();
    if (!request_.csv_rows.empty() && format.write != export_csv) wrong_usage("--by is only for CSV");
    if (path_.empty()) wrong_usage("the name of the output file is empty");
    require_other_file(path_, request_.trace_path, "trace");
    const Compression compression = format.write == export_pprof ? Compression::kGzip : compression_of(path_);
    if (format.is_binary && path_ == "-" && isatty(STDOUT_FILENO) != 0) {
      wrong_usage("the format {} is binary, and standard output is a terminal", format.name);
    }
    Output output(path_, compression);
    format.write(request_, output);
    output.commit();
    return Status::kDone;
  }

 private:
  [[nodiscard]] const Format& chosen_format() const {
    std::string_view name = path_;
    if (compression_of(name) != Compression::kNone) name = name.substr(0, name.rfind('.'));
    const auto* const format = std::ranges::find_if(kFormats, [&](const Format& one) {
      return format_name_.empty() ? name.ends_with(one.ending) : one.name == format_name_;
    });
    if (format == kFormats.end()) wrong_usage("the name '{}' tells no format, so give --format", path_);
    return *format;
  }

  Request request_;
  std::string path_;
  std::string format_name_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace tally::tool
