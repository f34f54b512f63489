-- `require "tally"`, and the labels that reports show.
local tally = require "tally"

local function allocated(label)
  local entry = tally.report("json"):match('{"name":"' .. label .. '","space":"manual".-}')
  return entry and tonumber(entry:match('"allocated_objects":(%d+)')) or 0
end

local makers = {
  table = function() return {} end,
  thread = function() return coroutine.create(print) end,
  ["function"] = function() return function() end end,
  upvalue = function(n) return function() return n end end,
  prototype = function() return load("") end,
  userdata = function() return ("x"):gmatch("x") end,
}
for label, make in pairs(makers) do
  local before = allocated(label)
  for n = 1, 1000 do make(n) end
  local count = allocated(label) - before
  assert(count == 1000, label .. ": " .. count)
end
local before = allocated("string")
for n = 1, 1000 do local _ = ("x"):rep(100 + n) end
local count = allocated("string") - before
assert(count >= 1000 and count < 1020, "the look-up itself makes a few strings")

tally.gauge("sessions", 3)
tally.gauge("sessions", 41)
assert(tally.report("prometheus"):find('"sessions"[^\n]* 41\n'))
assert(tally.report():find("sessions: 41"))
assert(select(2, pcall(tally.report, "xml")):find("invalid option 'xml'"))
assert(not pcall(tally.gauge, "", 1))
assert(not pcall(tally.gauge, "sessions", 0.5))
