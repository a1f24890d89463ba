// Edit this file while the program runs.
connect("Win(who)", (who) => {
  put("wins", (get("wins") ?? 0) + 1);
  log(who, "reached the goal after", time().toFixed(1), "seconds");
  const fireworks = every(0.25, () => exec(self, "Burst", 120, 10 + random() * 5, 1.5 + random() * 3));
  after(5, () => cancel(fireworks));
});
