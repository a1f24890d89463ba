local total = 0
for round = 1, 20 do
  local list, index = {}, {}
  for i = 1, 2000 do list[#list + 1] = {id = i, score = i * 7919 % 1000} end
  table.sort(list, function(a, b) return a.score < b.score end)
  for _, item in ipairs(list) do index[item.id * 1000] = item end
  for _, item in pairs(index) do total = total + item.score end
end
print(total)
