-- Calls the whole library with arguments of every sort. A call by name gives errors their function's name.
local texts = {"", "a", "abc", "hello world", "A b\tC\n", "12", " 0x1F ", "1e2", "1e", "-7.5", "010", "z", "\200\255", "inf", "1_0", "0x", "1 2", "+.5", "0x1p4", "%"}
local numbers = {0, 1, 2, 3, -1, -2, -20, 0.5, -0.5, 2.7, 7, 10, 16, 36, 37, 65, 255, 256, 1e-7, 123456.789}
local extremes = {1e15, 2^31, 2^53, 2^63, -2^63, 1e300, 1/0, -1/0}
local function anything()
  local sort = roll(20)
  if sort <= 8 then return pick(texts) elseif sort <= 17 then return pick(numbers) elseif sort == 18 then return {} elseif sort == 19 then return true end
end
local function some(n) if n > 0 then return anything(), some(n - 1) end end
local function check(name, f, ...) print(name .. "(" .. list(...) .. ") " .. list(pcall(f, ...))) end

local calls = {
  {"byte", function(...) return string.byte(...) end}, {"char", function(...) return string.char(...) end},
  {"len", function(...) return string.len(...) end}, {"lower", function(...) return string.lower(...) end},
  {"upper", function(...) return string.upper(...) end}, {"rep", function(...) return #string.rep(...) end},
  {"reverse", function(...) return string.reverse(...) end}, {"sub", function(...) return string.sub(...) end},
  {"find", function(...) return string.find(...) end}, {"match", function(...) return string.match(...) end},
  {"gsub", function(...) return string.gsub(...) end}, {"tonumber", function(...) return tonumber(...) end},
  {"select", function(...) return select(...) end}, {"type", function(...) return type(...) end},
  {"rawequal", function(...) return rawequal(...) end}, {"assert", function(...) return assert(...) end},
  {"max", function(...) return math.max(...) end}, {"min", function(...) return math.min(...) end},
  {"+", function(a, b) return a + b end}, {"%", function(a, b) return a % b end}, {"..", function(a, b) return a .. b end},
  {"<", function(a, b) return a < b end}, {">=", function(a, b) return a >= b end}, {"-", function(a) return -a end},
}
for _, call in ipairs(calls) do
  for _ = 1, rounds do check(call[1], call[2], some(roll(5) - 1)) end
end

-- The last digits of these may differ from the C library's.
for name in ("abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp ldexp log log10 modf pow rad sin sinh sqrt tan tanh"):gmatch("%w+") do
  for _ = 1, rounds / 4 do
    local x, y = roll(8) == 1 and pick(extremes) or pick(numbers), pick(numbers)
    local first, second = math[name](x, y)
    print(name .. "(" .. list(x, y) .. ") " .. list(first == first and string.format("%.12g", first), second))
  end
end

for _ = 1, rounds * 10 do
  local verb = pick({"d", "i", "o", "u", "x", "X", "e", "E", "f", "g", "G", "s", "q", "%", "y", ""})
  local template = "<%" .. pick({"", "", "-", "+", " ", "#", "0", "-0", "+0", "#0"}) .. pick({"", "", "1", "8", "20", "100"}) .. pick({"", "", ".", ".0", ".3", ".14"}) .. verb .. ">"
  local sort = roll(4)
  check("format", function(...) return string.format(...) end, template, sort == 1 and pick(texts) or sort == 2 and pick(extremes) or pick(numbers))
end

local pieces = {"a", "b", "a", "b", " ", ".", "%a", "%d", "%s", "%W", "%p", "%l", "%u", "%x", "[ab]", "[^a]", "[a-c1]", "[%d-]", "[]]", "[^]a]", "(", ")", "()", "(a)", "(.-)", "(%a+)",
  "*", "+", "-", "?", "*", "+", "^", "$", "%b()", "%f[%w]", "%1", "%2", "%(", "%", "["}
local letters = {"a", "b", "a", "b", "c", " ", "1", "(", ")", "]", "A", "-"}
local function build(from, most) local s = "" for _ = 1, roll(most) - 1 do s = s .. pick(from) end return s end
for _ = 1, rounds * 5 do
  local s, pattern = build(letters, 12), build(pieces, 6)
  check("find", function(...) return string.find(...) end, s, pattern, roll(8) - 3)
  check("match", function(...) return string.match(...) end, s, pattern)
  check("gsub", function(...) return string.gsub(...) end, s, pattern, pick({"x", "%0%0", "<%1>", "%2", "%%", {a = 1, b = false, c = {}}, function(a, b) return b end}), roll(3) == 1 and 2 or nil)
  check("gmatch", function() local all = "" for a, b in s:gmatch(pattern) do all = all .. list(a, b) .. ";" end return all end)
end

for _ = 1, rounds do
  local t = {}
  for i = 1, roll(12) - 1 do t[i] = roll(5) end
  for _ = 1, 8 do
    local at, v = roll(#t + 1), roll(9)
    check("table", pick({
      function() table.insert(t, v) end, function() table.insert(t, at, v) end, function() return table.remove(t) end, function() return table.remove(t, at) end,
      function() return table.remove(t, 0) end, function() table.sort(t) end, function() return table.concat(t, "-", at, v) end, function() return unpack(t, at, v) end,
      function() t[#t] = nil end, function() return table.maxn(t), table.getn(t) end, function() table.insert(t, 1, 2, 3) end,
    }))
    print(table.concat(t, " "))
  end
  local ties = {}
  for i = 1, roll(40) do ties[i] = roll(4) * 100 + i end
  table.sort(ties, function(a, b) return math.floor(a / 100) < math.floor(b / 100) end)
  print(table.concat(ties, " "))
  local holes = {}
  for _ = 1, 12 do holes[roll(16)] = true; print(#holes) end
end
