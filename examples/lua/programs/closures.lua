-- Lazy streams made of closures, and short-lived generators.
local function from(n) return function() return n, from(n + 1) end end
local function map(stream, change)
  return function()
    local head, rest = stream()
    return change(head), map(rest, change)
  end
end
local function generate(stream, count)
  return coroutine.wrap(function()
    for _ = 1, count do
      local head
      head, stream = stream()
      coroutine.yield(head)
    end
  end)
end

local waiting, sum = {}, 0
for i = 1, 300000 do
  local stream = map(map(from(i), function(n) return n * i end), function(n) return n % 7 end)
  local generator = generate(stream, 8)
  sum = sum + generator()
  waiting[i % 5000], generator = generator, waiting[i % 5000]
  if generator then
    for n in generator do sum = sum + n end
  end
end
print(sum)
