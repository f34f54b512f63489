-- A cache of records whose tables grow field by field, and are replaced at random.
math.randomseed(1)
local cache, total = {}, 0
for number = 1, math.ceil(SCALE * 150000) do
  local record = {id = number}
  record.position = {x = number, y = -number}
  record.scores = {}
  for index = 1, number % 12 do record.scores[index] = index end
  local slot = math.random(30000)
  total = total + (cache[slot] and #cache[slot].scores or 0)
  cache[slot] = record
end
print(total)
