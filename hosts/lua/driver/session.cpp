#include "session.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "calls.h"
#include "ending.h"
#include "prompt.h"

namespace lua_host {
namespace {

void show_version() {
  std::puts(LUA_COPYRIGHT);
  std::fflush(stdout);
}

class Session {
 public:
  Session(lua_State* state, const CommandLine& line) : state_(state), line_(line) {}

  bool run() {
    if (line_.shows_version) show_version();
    prepare_state();
    if (!line_.ignores_environment && !run_init_variable()) return false;
    if (!std::ranges::all_of(line_.steps, [&](const Step& step) { return run_step(step); })) return false;
    if (line_.script != 0 && !run_script()) return false;

    if (line_.interactive) {
      run_prompt(state_);
    } else if (!was_given_work()) {
      run_standard_input();
    }
    return true;
  }

 private:
  [[nodiscard]] bool was_given_work() const {
    return line_.script != 0 || line_.shows_version ||
           std::ranges::any_of(line_.steps, [](const Step& step) { return step.kind == Step::Kind::kExecute; });
  }

  // Not inlined, so that a trace's suppressions can name it.
  [[gnu::noinline]] void prepare_state() {
    if (line_.ignores_environment) {
      lua_pushboolean(state_, 1);
      lua_setfield(state_, LUA_REGISTRYINDEX, "LUA_NOENV");  // The package library looks here.
    }
    luaL_openlibs(state_);
    end_program_at_exit(state_);
    lua_newtable(state_);
    auto index = -static_cast<lua_Integer>(line_.script);
    for (const char* word : line_.words) {
      lua_pushstring(state_, word);
      lua_rawseti(state_, -2, index++);
    }
    lua_setglobal(state_, "arg");
    lua_gc(state_, LUA_GCGEN, 0, 0);
  }

  bool check(int status) { return succeeded(state_, status, line_.program()); }
  bool call(int arguments, int results) {
    return check(call_traced(state_, arguments, results, OnError::kProgramEnds));
  }
  bool run_loaded(int load_status) { return check(load_status) && call(0, 0); }
  bool run_text(const char* code, const char* chunk_name) {
    return run_loaded(luaL_loadbuffer(state_, code, std::strlen(code), chunk_name));
  }

  bool run_init_variable() {
    for (const char* chunk_name : {"=LUA_INIT" LUA_VERSUFFIX, "=LUA_INIT"}) {
      if (const char* value = std::getenv(chunk_name + 1)) {
        return value[0] == '@' ? run_loaded(luaL_loadfile(state_, value + 1)) : run_text(value, chunk_name);
      }
    }
    return true;
  }

  bool run_step(const Step& step) {
    if (step.kind == Step::Kind::kExecute) {
      constexpr const char* kChunkName = "=(command line)";
      const bool is_last = &step == &line_.steps.back() && line_.script == 0 && !line_.interactive;
      return is_last ? run_loaded(load_last_text(state_, step.text, kChunkName)) : run_text(step.text, kChunkName);
    }
    if (step.kind == Step::Kind::kWarn) {
      lua_warning(state_, "@on", 0);
      return true;
    }
    lua_getglobal(state_, "require");
    lua_pushstring(state_, step.text);
    if (!call(1, 1)) return false;
    lua_setglobal(state_, step.global.c_str());
    return true;
  }

  // Its arguments come from `arg`, which earlier steps may have changed.
  bool run_script() {
    const char* path = line_.script_is_stdin ? nullptr : line_.words[line_.script];
    if (!check(line_.interactive ? luaL_loadfile(state_, path) : load_last_file(state_, path))) return false;
    if (lua_getglobal(state_, "arg") != LUA_TTABLE) luaL_error(state_, "'arg' is not a table");
    const int table = lua_gettop(state_);
    const auto count = static_cast<int>(std::clamp<lua_Integer>(luaL_len(state_, table), 0, LUAI_MAXSTACK));
    luaL_checkstack(state_, count + LUA_MINSTACK, "too many arguments to script");
    for (int index = 1; index <= count; ++index) lua_rawgeti(state_, table, index);
    lua_remove(state_, table);
    return call(count, 0);
  }

  void run_standard_input() {
    if (isatty(STDIN_FILENO) != 0) {
      show_version();
      run_prompt(state_);
    } else {
      run_loaded(load_last_file(state_, nullptr));  // As under lua5.4, an error here leaves the exit status at 0.
    }
  }

  lua_State* state_;
  const CommandLine& line_;
};

int run_protected(lua_State* state) {
  const auto* line = static_cast<const CommandLine*>(lua_touserdata(state, 1));
  const bool ran = Session(state, *line).run();
  lua_pushboolean(state, static_cast<int>(ran));
  return 1;
}

}  // namespace

bool run_session(lua_State* state, const CommandLine& line) {
  lua_pushcfunction(state, run_protected);
  lua_pushlightuserdata(state, const_cast<CommandLine*>(&line));
  return succeeded(state, lua_pcall(state, 1, 1, 0), line.program()) && lua_toboolean(state, -1) != 0;
}

}  // namespace lua_host
