-- Short-lived binary trees beside a long-lived one.
local function build(depth)
  if depth == 0 then return {} end
  return {build(depth - 1), build(depth - 1)}
end

local function size(tree)
  return tree[1] and 1 + size(tree[1]) + size(tree[2]) or 1
end

local deepest = SCALE < 0.1 and 12 or 16
local kept, nodes = build(deepest), 0
for depth = 4, deepest, 4 do
  for _ = 1, math.ceil(SCALE * 2 ^ (17 - depth)) do nodes = nodes + size(build(depth)) end
end
print(nodes + size(kept))
