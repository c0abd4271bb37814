-- Binary trees of many sizes come and go, beside one that stays.
local function tree(depth)
  if depth == 0 then return {} end
  return {tree(depth - 1), tree(depth - 1)}
end
local function count(node) return node[1] and 1 + count(node[1]) + count(node[2]) or 1 end

local deepest = 16
local lasting = tree(deepest)
for depth = 4, deepest, 4 do
  local nodes = 0
  for _ = 1, 1 << (deepest - depth + 4) do nodes = nodes + count(tree(depth)) end
  print(depth, nodes)
end
print(count(lasting))
