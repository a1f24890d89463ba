watch("collision", function(hit)
  log("bumped into", hit.other)
end)

exec(self, "WalkRight", 13)
