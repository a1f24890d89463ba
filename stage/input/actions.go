package input

// deadZone is how far a stick or a trigger must go before its action has a value. Worn sticks rest within it.
const deadZone = 0.15

// Actions is what each player is doing now, in the contexts that are on.
type Actions struct{ active []activeAction }

type activeAction struct {
	name   string
	player uint8
	held   bool
	value  float32
}

// Held reports whether an action has started and not yet ended.
func (a *Actions) Held(player uint8, action string) bool { return a.find(player, action).held }

// Value is how far an action is pushed, from 0 to 1. A key gives one or the other. A stick or a trigger gives all between,
// even before the action starts.
func (a *Actions) Value(player uint8, action string) float32 { return a.find(player, action).value }

// Axis joins two opposite actions into a value from -1 to 1.
func (a *Actions) Axis(player uint8, negative, positive string) float32 {
	return a.Value(player, positive) - a.Value(player, negative)
}

// find joins the contexts that have an action of that name.
func (a *Actions) find(player uint8, action string) (all activeAction) {
	for _, one := range a.active {
		if one.player == player && one.name == action {
			all.held, all.value = all.held || one.held, max(all.value, one.value)
		}
	}
	return all
}

// Actions returns what the players are doing. The result is valid until the next call.
func (m *Mapper) Actions() *Actions {
	m.measure(&m.measured)
	return &m.measured
}

func (m *Mapper) measure(into *Actions) {
	into.active = into.active[:0]
	m.eachAction(func(_ *liveContext, a *liveAction, player uint8) {
		now := activeAction{name: a.name, player: player, held: a.players[player].running}
		m.controls(a, player, func(k Key, pad uint8) {
			// Some triggers are only buttons, and report no tilt.
			if push, analogue := m.state.push(pad, k); analogue && push != 0 {
				now.value = max(now.value, min((push-deadZone)/(1-deadZone), 1))
			} else if now.held && m.state.held[pad].has(k) {
				now.value = 1
			}
		})
		if now.held || now.value > 0 {
			into.active = append(into.active, now)
		}
	})
}
