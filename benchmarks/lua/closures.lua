-- Closures and upvalues that die young: a lazy list, mapped and filtered.
local function from(n)
  return function() return n, from(n + 1) end
end

local function map(change, list)
  return function()
    local head, rest = list()
    return change(head), map(change, rest)
  end
end

local function filter(keeps, list)
  return function()
    local head, rest = list()
    while not keeps(head) do head, rest = rest() end
    return head, filter(keeps, rest)
  end
end

local list = filter(function(n) return n % 3 ~= 0 end, map(function(n) return n * 7 end, from(1)))
local sum = 0
for _ = 1, math.ceil(SCALE * 300000) do
  local head
  head, list = list()
  sum = sum + head
end
print(sum)
