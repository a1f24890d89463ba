-- This comes before each of the other files, here and in the reference interpreter.
local function show(v)
  if type(v) == "string" then return (string.format("%q", v):gsub("[^ -~]", function(c) return "\\" .. c:byte() end)) end
  if type(v) == "table" or type(v) == "function" then return type(v) end
  if v ~= v then return "nan" end
  return tostring(v)
end
local function list(...)
  local shown = {}
  for i = 1, select("#", ...) do shown[i] = show((select(i, ...))) end
  return table.concat(shown, ", ")
end
local function try(f, ...) print(list(pcall(f, ...))) end
local seed = 1
local function roll(n) seed = seed * 16807 % 2147483647; return seed % n + 1 end
local function pick(t) return t[roll(#t)] end
