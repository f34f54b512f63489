-- The manual space's footprint equals Lua's own count, to the byte, whatever a program has done.
local tally = require "tally"

local function check(after)
  local count = collectgarbage("count") * 1024
  local stats = tally.stats()
  local manual = stats.spaces.manual
  assert(manual.footprint_bytes == count, ("after %s: %d, not %d"):format(after, manual.footprint_bytes, count))
  assert(manual.allocated_bytes - manual.freed_bytes == count and stats.heap.footprint_bytes == count)
  assert(count <= manual.peak_bytes and count <= manual.committed_bytes)
  return manual
end

local function deep(levels)
  return levels == 0 and 0 or 1 + deep(levels - 1)
end

local makers = {
  function(n) return ("x"):rep(n * n) end,
  function(n) return table.concat({("ab"):rep(n * 8), n}, ",") end,
  function(n) return function() return n end end,
  function(n) return load("local a = " .. n .. " return function() return a end") end,
  function(n) return select(2, pcall(error, {deep(n * 4)})) end,
  function() return io.lines(arg[0]) end,
  function(n)
    local list = {}
    for i = 1, n do list[i], list["key" .. i] = i, i end
    return list
  end,
  function(n)
    local thread = coroutine.create(function() coroutine.yield(deep(n)) end)
    coroutine.resume(thread)
    return thread
  end,
}

math.randomseed(7)
check("start-up")
for _, mode in ipairs {"generational", "incremental"} do
  collectgarbage(mode)
  local kept = {}
  for step = 1, 2000 do
    local maker = math.random(#makers)
    kept[math.random(200)] = makers[maker](math.random(0, 400))
    check(mode .. " step " .. step .. " with maker " .. maker)
  end
  kept = nil
  collectgarbage()
  check("a full collection")
end
assert(check("everything").moved_objects > 0, "growing tables move")
