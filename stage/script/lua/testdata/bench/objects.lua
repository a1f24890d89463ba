local Ball = {}
Ball.__index = Ball
function Ball:step(dt)
  self.vy = self.vy - 9.8 * dt
  self.x, self.y = self.x + self.vx * dt, self.y + self.vy * dt
  if self.y < 0 then self.vy = math.abs(self.vy) * 0.9 end
end
local balls = {}
for i = 1, 500 do balls[i] = setmetatable({x = i, y = 10, vx = 1, vy = 0}, Ball) end
for _ = 1, 400 do
  for _, ball in ipairs(balls) do ball:step(1 / 60) end
end
print(balls[1].y)
