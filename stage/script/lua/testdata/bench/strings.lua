local lines, total = {}, 0
for i = 1, 20000 do lines[i] = ("item%d=%.2f"):format(i, i / 7) .. ";" .. i end
for name, value in table.concat(lines, "\n"):gmatch("(%w+)=([%d.]+)") do total = total + #name:upper() + tonumber(value) end
print(total)
