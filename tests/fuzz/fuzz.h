// One libFuzzer program for all the parsers. A target returns for any input, and aborts if a claim about it is untrue.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tally::fuzz {

void options(std::string_view input);
void cgroup_files(std::string_view input);
void suppressions(std::string_view input);
void trace_file(std::string_view input);  // Tally's or heaptrack's.
void dump(std::string_view input);
void snapshot(std::string_view input);
void scheme_reader(std::string_view input);
void scheme_compiler(std::string_view input);

// A mutation of a Tally trace that keeps its checksums and compression right. Empty if `file` is no trace.
[[nodiscard]] std::string mutated_trace(std::string_view file, std::size_t most_bytes, unsigned seed);

// One of libFuzzer's own mutations.
[[nodiscard]] std::string mutated(std::string_view bytes, std::size_t most_bytes);

void require(bool holds, const char* claim);

// Of a name in this process's scratch folder.
[[nodiscard]] std::string scratch_path(const std::string& name);
// Gives its path.
std::string write_scratch(const std::string& name, std::string_view bytes);

}  // namespace tally::fuzz
