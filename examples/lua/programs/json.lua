-- lua-dkjson writes a large document, reads it back, and writes it again.
local json = require("dkjson")
local order = {keyorder = {"id", "name", "tags", "address", "street", "zip", "scores"}}
local people = {}
for id = 1, tonumber(arg[1] or 40000) do
  people[id] = {id = id, name = "Person \"" .. id .. '"', tags = {"a" .. id % 13, "b" .. id % 7},
                address = {street = id .. " Main Street", zip = id * 7 % 99999}, scores = {id / 4, id, -id}}
end
local text = json.encode(people, order)
assert(json.encode(json.decode(text), order) == text)
assert(json.encode(json.use_lpeg().decode(text), order) == text)
print(text)
