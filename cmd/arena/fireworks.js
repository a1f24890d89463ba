// The goal runs Celebrate on this script's entity, which has an Emitter and a Speaker.
// What changes is kept with put, so that a game can be saved in mid-display.
connect("Celebrate(radius, x, y)", (radius = 2, x = 24, y = 27) => {
  play("fanfare");
  put("rockets", 36);
  cancel(get("launcher") ?? 0);
  const launcher = every(0.16, () => {
    exec(self, "Burst", 140, Number(x) + (random() - 0.7) * radius * 10, Number(y) + (random() - 0.5) * radius * 6);
    play("pop", 0.3 + 0.4 * random());
    put("rockets", get("rockets") - 1);
    if (get("rockets") === 0) cancel(launcher);
  });
  put("launcher", launcher);
});
