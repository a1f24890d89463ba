// The goal runs Celebrate on this script's entity, which has an Emitter and a Speaker.
let rockets = 0;
let launcher = null;

connect("Celebrate(radius, x, y)", (radius = 2, x = 24, y = 27) => {
  play("fanfare");
  rockets = 36;
  if (launcher !== null) cancel(launcher);
  launcher = every(0.16, () => {
    exec(self, "Burst", 140, Number(x) + (random() - 0.7) * radius * 10, Number(y) + (random() - 0.5) * radius * 6);
    play("pop", 0.3 + 0.4 * random());
    if (--rockets === 0) cancel(launcher);
  });
});
