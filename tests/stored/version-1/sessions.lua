-- What the `lua` files were recorded from.
local tally = require "tally"
Sessions = {}
for number = 1, 40 do
  tally.step("request")
  local scratch = ("s"):rep(3000)
  Sessions[number] = ("k"):rep(500) .. #scratch
end
