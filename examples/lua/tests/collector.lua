-- What the reference manual says of garbage collection (2.5, 6.1). Stock Lua passes it too.
-- usage: lua collector.lua incremental|generational
local mode = assert(arg[1])
local scale = os.getenv("TRICOLOR_STRESS") and 50 or 1
local cases = {}
local function case(name, body) cases[#cases + 1] = {name, body} end

local function size(t)
  local count = 0
  for _ in pairs(t) do count = count + 1 end
  return count
end
local function weak(kinds) return setmetatable({}, {__mode = kinds}) end
local function on_death(action) return setmetatable({}, {__gc = action}) end
local function collected_count()
  for _ = 1, 12 do collectgarbage() end
  return collectgarbage("count")
end

case("weak tables lose objects, and keep values", function()
  local kept = {}
  local values, keys, both = weak("v"), weak("k"), weak("kv")
  local function fill()
    for i, v in ipairs{{}, function() return kept end, coroutine.create(print), kept, 1.5, true, print,
                       "short" .. #kept, ("long"):rep(50)} do
      values[i], values["k" .. i], keys[v], both[v], both[-i] = v, v, i, i, v
    end
  end
  fill()
  collectgarbage()
  assert(size(values) == 12 and size(keys) == 6 and size(both) == 12)
  assert(values[4] == kept and values.k9 == ("long"):rep(50) and keys[("long"):rep(50)] == 9)
end)

case("an ephemeron's value does not keep its key", function()
  local t, first = weak("k"), {}
  local function chain()
    local key = first
    for _ = 1, 200 do
      local following = {}
      t[key] = {following, key}
      key = following
    end
  end
  chain()
  collectgarbage()
  assert(size(t) == 200)
  first = nil
  collectgarbage()
  assert(next(t) == nil)
end)

case("weakness can change", function()
  local meta = {}
  local t = setmetatable({{}, {}}, meta)
  collectgarbage()
  assert(#t == 2)
  meta.__mode = "v"
  collectgarbage()
  collectgarbage()
  assert(next(t) == nil)
  meta.__mode = nil
  t[1] = {7}
  collectgarbage()
  assert(t[1][1] == 7)
end)

case("a string key goes with its dead value", function()
  local before = collected_count()
  local t = weak("kv")
  t[("k"):rep(1 << 22)] = {}
  collectgarbage()
  assert(next(t) == nil and collectgarbage("count") < before + 2)
end)

case("finalizers run once, in the reverse order of their marking", function()
  local order, all = {}, {}
  local meta = {__gc = function(object) order[#order + 1] = object.rank end}
  for i = 1, 1000 do all[i] = {} end
  for rank = 1, 1000 do
    local object = all[rank * 7 % 1000 + 1]
    object.rank = rank
    setmetatable(setmetatable(object, meta), meta)
  end
  all = nil
  collectgarbage()
  collectgarbage()
  assert(#order == 1000)
  for i, rank in ipairs(order) do assert(rank == 1001 - i) end
end)

case("only setmetatable marks for finalization", function()
  local meta, calls = {}, 0
  setmetatable({}, meta)
  meta.__gc = function() calls = calls + 1 end
  local changed = {__gc = true}
  local object = setmetatable({}, changed)
  changed.__gc = function() calls = calls + 10 end
  assert(object)
  object = nil
  collectgarbage()
  assert(calls == 10)
end)

case("a finalizer sees weak keys but not weak values, and can resurrect", function()
  local values, keys, seen, saved, calls = weak("v"), weak("k"), nil, nil, 0
  local meta = {}
  function meta.__gc(object)
    calls = calls + 1
    seen, saved = {values[1], keys[object], next(object.own)}, object
    if calls == 1 then setmetatable(object, meta) end
  end
  local function make()
    local object = setmetatable({own = weak("v"), text = ("x"):rep(99)}, meta)
    object.own[1], values[1], keys[object] = {}, object, {"note"}
  end
  make()
  collectgarbage()
  assert(seen[1] == nil and seen[2][1] == "note" and seen[3] == nil)
  collectgarbage()
  assert(calls == 1 and saved.text == ("x"):rep(99) and keys[saved])
  saved = nil
  collectgarbage()
  assert(calls == 2)
  saved = nil
  collectgarbage()
  assert(calls == 2 and next(keys) == nil)
end)

case("a finalizer cannot collect, yield or raise an error", function()
  local results = {}
  on_death(function() error("lost") end)
  on_death(function() results.yielded = pcall(coroutine.yield) end)
  on_death(function() results.name = debug.getinfo(1, "n").name end)
  on_death(function() results.collected = collectgarbage() or "no" end)
  coroutine.wrap(function() collectgarbage() end)()
  assert(results.yielded == false and results.name == "__gc" and results.collected == "no")
end)

case("allocating anything brings the finalizer of an old object", function()
  for _, allocate in ipairs{function() return {} end, function(i) return "s" .. i end,
                            function(i) return function() return i end end,
                            function() return coroutine.create(print) end,
                            function(i) return ("x"):rep(5000 + i % 9) end} do
    local is_done = false
    local object = on_death(function() is_done = true end)
    if mode == "incremental" then collectgarbage() end
    assert(object)
    object = nil
    local i = 0
    repeat
      i = i + 1
      allocate(i)
      assert(i < 3e6)
    until is_done
  end
end)

case("a dead coroutine is collected, and its upvalues go on", function()
  local threads, counters = weak("v"), {}
  for i = 1, 100 do
    threads[i] = coroutine.create(function(self)
      local box, unrelated = {i}, self
      counters[i] = function() box = {box[1] + 1}; return box[1] end
      coroutine.yield(unrelated)
    end)
    coroutine.resume(threads[i] or coroutine.create(function() end), threads[i])
  end
  for round = 1, 3 do
    collectgarbage()
    for i, counter in pairs(counters) do assert(counter() == i + round) end
  end
  assert(next(threads) == nil and size(counters) > 0)
end)

case("count rises with allocation, and falls back", function()
  local before = collected_count()
  local function fill()
    local all = {}
    for i = 1, 100000 // scale do all[i] = {i, tostring(i), load("return " .. i % 9)} end
    assert(collectgarbage("count") > before + 10000 // scale)
  end
  fill()
  assert(math.abs(collected_count() - before) < 30)  -- the table of strings may stay twice as large
  collectgarbage("stop")
  local last = collectgarbage("count")
  for _ = 1, 100000 do
    local _ = {}
    assert(collectgarbage("count") > last)
    last = collectgarbage("count")
  end
  assert(not collectgarbage("isrunning"))
  collectgarbage("restart")
  assert(collectgarbage("isrunning"))
  for _ = 1, 1000000 // scale do local _ = {} end
  assert(collectgarbage("count") < last)
end)

case("the stack of a deep recursion is given back", function()
  local before = collected_count()
  local function down(n) return n > 0 and 1 + down(n - 1) or 0 end
  assert(down(150000) == 150000)
  assert(collected_count() < before + 16)
end)

case("options give their old values, and steps end a cycle", function()
  assert(collectgarbage("generational", 20, 100) == mode)
  assert(type(collectgarbage("step")) == "boolean")
  assert(collectgarbage("incremental", 160, 400, 12) == "generational")
  assert(collectgarbage("setpause", 200) == 160 and collectgarbage("setstepmul", 100) == 400)
  collectgarbage("incremental", 0, 0, 13)
  collectgarbage("stop")
  local function steps(kibibytes)
    local t, object = weak("v"), {}
    t[1] = object
    collectgarbage()
    object = nil
    local count = 1
    while not collectgarbage("step", kibibytes) do count = count + 1 end
    assert(t[1] == nil)
    return count
  end
  assert(scale > 1 or steps(2) > steps(10))
  assert(steps(0) >= 1 and steps(100000) == 1)
  collectgarbage("restart")
  for _, extreme in ipairs{0, 1, 1000, 0x7ffffffe} do
    collectgarbage("incremental", extreme, extreme)
    for i = 1, 3000 // scale do local _ = {i} end
    collectgarbage("step", 10000)
  end
  collectgarbage("incremental", 200, 100)
end)

case("keys can be cleared during a traversal, with collections", function()
  local t, visits = {}, 0
  for i = 1, 300 do t[i % 2 == 0 and {} or ("key"):rep(20) .. i] = i end
  for key in pairs(t) do
    t[key], visits = nil, visits + 1
    collectgarbage(visits % 9 == 0 and "collect" or "step")
  end
  assert(visits == 300 and t[("key"):rep(20) .. 1] == nil)
end)

-- Every kind of place is written at random, and a number beside it says what it should hold.
case("nothing is lost, whenever it is stored", function()
  math.randomseed(1)
  local random = math.random
  local makers = {
    function(n) return {n} end,
    function(n) return "s" .. n end,
    function(n) return ("l"):rep(50) .. n end,
    function(n) local box = {n}; return function() return box[1] end end,
    function(n) return coroutine.wrap(function()
      local box = {n}
      while true do coroutine.yield(box[1]); box = {box[1]} end
    end) end}
  local function number_in(v)
    return type(v) == "table" and v[1] or type(v) == "string" and tonumber(v:match("%d+")) or v()
  end
  local function table_of(count, key_of, t)
    return {count = count, get = function(i) return t[key_of(i)] end,
            set = function(i, v) t[key_of(i)] = v end}
  end
  local function upvalues(count, is_open)
    local getters, setters = {}, {}
    for i = 1, count do
      coroutine.wrap(function()
        local held
        getters[i], setters[i] = function() return held end, function(v) held = v end
        if is_open then coroutine.yield() end
      end)()
    end
    return {count = count, get = function(i) return getters[i]() end, set = function(i, v) setters[i](v) end}
  end
  local keys, metas, file = {}, {}, io.tmpfile()
  for i = 1, 500 do keys[i], metas[i] = {}, {} end
  local stores = {
    table_of(8, math.abs, {}), table_of(900, math.abs, {}), table_of(90000 // scale, math.abs, {}),
    table_of(90000 // scale, function(i) return "k" .. i end, {}),
    table_of(3000, function(i) return i + 0.5 end, {}),
    table_of(500, function(i) return keys[i] end, weak("k")), upvalues(200), upvalues(200, true),
    {count = 500, get = function(i) return (getmetatable(metas[i]) or {})[1] end,
     set = function(i, v) setmetatable(metas[i], {v}) end}}
  for _, store in ipairs(stores) do store.numbers = {} end
  local function check(store, i)
    local v = store.get(i)
    assert((v and number_in(v)) == store.numbers[i])
    return v
  end
  for n = 1, 1500000 // scale do
    local to, from = stores[random(#stores)], stores[random(#stores)]
    local i, j = random(to.count), random(from.count)
    check(to, i)
    if n % 3 == 0 then
      local moved, number = check(from, j), from.numbers[j]
      from.set(j, nil)
      from.numbers[j] = nil
      to.set(i, moved)
      to.numbers[i] = number
    else
      to.set(i, makers[random(#makers)](n % 50000))
      to.numbers[i] = n % 50000
    end
    if mode == "incremental" and n // 20000 % 3 == 0 and n % 50 == 0 then collectgarbage("step", 8) end
  end
  for _, store in ipairs(stores) do
    for i = 1, store.count do check(store, i) end
  end
  assert(file:close())
end)

for _, each in ipairs(cases) do
  collectgarbage(mode)
  collectgarbage()
  each[2]()
  print(each[1])
end

-- These run when the state is closed.
FIRST = on_death(function() print("marked first, finalized last") end)
LAST = on_death(function()
  print("marked last, finalized first")
  on_death(function() print("marked too late") end)
end)
