-- A large table of records lives throughout, and its entries are replaced at random.
-- With a size in MiB, it also writes its longest stall after the filling, in seconds.
local mebibytes = tonumber(arg[1])
local function record(id) return {id = id, name = "record" .. id, position = {id, -id}} end

local records, count = {}, mebibytes and mebibytes * 3600 or 300000
for id = 1, count do records[id] = record(id) end

local random, sum, longest, last = 1, 0, 0, os.clock()
for i = 1, math.max(2000000, 2 * count) do
  random = (random * 1103515245 + 12345) % 2147483648
  local id = random // 16 % count + 1
  local old = records[id]
  local moved = {old.position[1] + 1, old.position[2] - 1}
  sum = sum + moved[1]
  if i % 4 == 0 then old.position = moved else records[id] = record(i) end
  if mebibytes and i % 64 == 0 then
    local now = os.clock()
    longest, last = math.max(longest, now - last), now
  end
end
print(sum)
if mebibytes then io.stderr:write(longest) end
