-- Under --mem-limit=4M, running out is Lua's own memory error, time after time.
local tally = require "tally"
local limit = 4 << 20
assert(tally.stats().limit_bytes == limit)

local hogs = {
  function() local list while true do list = {list} end end,
  function() local list = {} for i = 1, math.huge do list[i] = i end end,
  function() local list = {} for i = 1, math.huge do list[i] = ("x"):rep(i % 3000) end end,
  function() local list = {} for i = 1, math.huge do list[i] = coroutine.create(print) end end,
  function() local list = {} for i = 1, math.huge do list[i] = tally.report("json") end end,
  function() return ("x"):rep(1 << 30) end,
}

for _ = 1, 3 do
  for _, hog in ipairs(hogs) do
    local ok, problem = pcall(hog)
    assert(not ok and problem == "not enough memory", problem)
    collectgarbage()
    assert(tally.stats().spaces.manual.footprint_bytes < limit / 8)
  end
end

local peak = tally.stats().spaces.manual.peak_bytes
assert(peak > limit * 3 / 4 and peak <= limit, "most of the limit is usable")

-- Garbage is no reason to fail: at the limit Lua collects and tries again, even with its collector stopped.
collectgarbage("stop")
for i = 1, 200000 do local _ = {i} end
