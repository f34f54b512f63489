#include "command_line.h"

#include <cstring>
#include <span>
#include <string_view>

namespace lua_host {
namespace {

Step require_step(const char* text) {
  const char* equals = std::strchr(text, '=');
  if (equals == nullptr) return {Step::Kind::kRequire, text, text};
  return {Step::Kind::kRequire, equals + 1, std::string(text, equals)};
}

class Parser {
 public:
  Parser(CommandLine& line, std::span<char*> words, tally_options* options)
      : line_(line), rest_(words), options_(options) {}

  void run() {
    while (!rest_.empty() && line_.problem.empty()) {
      const std::string_view word = rest_[0];
      if (word == "--") {
        take();
        break;
      }
      line_.script_is_stdin = word == "-";
      if (line_.script_is_stdin || !word.starts_with('-')) break;
      if (!try_tally_flag()) lua_option(take());
    }
    if (!rest_.empty()) line_.script = line_.words.size();
    while (!rest_.empty()) take();
  }

 private:
  const char* take() {
    line_.words.push_back(rest_[0]);
    rest_ = rest_.subspan(1);
    return line_.words.back();
  }

  bool try_tally_flag() {
    const tally_offer offer = tally_options_offer(options_, rest_[0]);
    if (offer == TALLY_OFFER_NOT_MINE) return false;
    rest_ = rest_.subspan(1);
    if (offer == TALLY_OFFER_BAD_VALUE) {
      line_.problem = tally_last_error();
      line_.problem_is_tallys = true;
    }
    return true;
  }

  void lua_option(const std::string_view word) {
    if (word == "-i") {
      line_.interactive = line_.shows_version = true;
    } else if (word == "-v") {
      line_.shows_version = true;
    } else if (word == "-E") {
      line_.ignores_environment = true;
    } else if (word == "-W") {
      line_.steps.push_back({Step::Kind::kWarn});
    } else if (word == "--help") {
      line_.shows_help = true;
    } else if (word.starts_with("-e") || word.starts_with("-l")) {
      option_with_value(word);
    } else {
      line_.problem.append("unrecognized option '").append(word).append("'");
    }
  }

  void option_with_value(const std::string_view word) {
    const bool attached = word.size() > 2;
    if (!attached && (rest_.empty() || rest_[0][0] == '-')) {
      line_.problem.append("'").append(word).append("' needs argument");
      return;
    }
    const char* value = attached ? word.data() + 2 : take();
    line_.steps.push_back(word[1] == 'e' ? Step{Step::Kind::kExecute, value} : require_step(value));
  }

  CommandLine& line_;
  std::span<char*> rest_;
  tally_options* options_;
};

}  // namespace

CommandLine parse_command_line(int argc, char** argv, tally_options* options) {
  CommandLine line;
  line.words.push_back(argc > 0 ? argv[0] : "");
  if (argc > 0) Parser(line, {argv + 1, argv + argc}, options).run();
  return line;
}

std::string usage(const char* program) {
  return "usage: " + std::string(program) +
         " [options and flags] [script [arguments]]\n"
         "  -e CODE         run CODE\n"
         "  -l [NAME=]MOD   set the global NAME, or MOD, to require(\"MOD\")\n"
         "  -i              prompt for more once the script has run\n"
         "  -v              show Lua's version\n"
         "  -E              read none of Lua's environment variables\n"
         "  -W              show warnings\n"
         "  --              end the options\n"
         "  -               read the script from standard input\n"
         "  --help          list Tally's --mem-* flags too\n";
}

}  // namespace lua_host
