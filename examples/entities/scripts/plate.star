def press(who):
    if caller().remote:
        return refuse()
    exec(self, "SetTint", "45c99a")
    return exec("door", "Unlock", "gold").handled

connect("Press(who)", press)
