-- Many short coroutines, each yielding a few fresh tables.
local sum = 0
for number = 1, math.ceil(SCALE * 120000) do
  for pair in coroutine.wrap(function()
    for index = 1, 4 do coroutine.yield({number, index}) end
  end) do
    sum = sum + pair[1] * pair[2]
  end
end
print(sum)
