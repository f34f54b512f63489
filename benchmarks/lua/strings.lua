-- Builds lines of text, splits them again, and keeps the latest.
local recent, letters = {}, 0
for number = 1, math.ceil(SCALE * 60000) do
  local line = ("user%d,%s,item-%d,%d"):format(number % 5000, ("ab"):rep(number % 40), number, number * 31)
  local fields = {}
  for field in line:gmatch("[^,]+") do fields[#fields + 1] = field:upper() end
  local joined = table.concat(fields, ";")
  recent[number % 20000 + 1] = joined
  letters = letters + #joined
end
print(letters)
