-- The goal runs Celebrate on this script's entity, which has an Emitter and a Speaker.
-- What changes is kept with put, so that a game can be saved in mid-display.
connect("Celebrate(radius, x, y)", function(radius, x, y)
  radius, x, y = radius or 2, x or 24, y or 27
  play("fanfare")
  put("rockets", 36)
  cancel(get("launcher") or 0)
  put("launcher", every(0.16, function()
    exec(self, "Burst", 140, x + (random() - 0.7) * radius * 10, y + (random() - 0.5) * radius * 6)
    play("pop", 0.3 + 0.4 * random())
    put("rockets", get("rockets") - 1)
    if get("rockets") == 0 then cancel(get("launcher")) end
  end))
end)
