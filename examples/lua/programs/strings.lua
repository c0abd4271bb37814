-- Lines of a log are put together, taken apart and counted, and the latest are kept.
local recent, totals, bytes = {}, {}, 0
for i = 1, 1000000 do
  local user = "user" .. i % 5003
  local line = user .. " GET /items/" .. i .. "?page=" .. i % 97 .. " 200"
  local path, query = line:match("(/[^?]*)%?(%S*)")
  totals[user] = (totals[user] or 0) + #path
  recent[i % 50000] = path:upper() .. "#" .. query
  bytes = bytes + #(line:sub(3) .. line:reverse())
end
print(bytes, totals.user7, recent[1])
