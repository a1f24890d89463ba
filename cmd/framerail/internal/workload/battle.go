package workload

import (
	"math"
	"math/rand/v2"

	"github.com/framerail/framerail/stage"
)

const (
	unitCount  = 8192
	unitGrain  = 256
	fieldCells = 64 // along each side; a cell is one unit of length
	boneCount  = 2048
	voiceCount = 16
	mixLength  = 200 // samples in a frame: 48 kHz at 240 Hz
	fullHealth = 100
	reload     = 32 // frames between two blows of a unit
)

// The game's events.
type (
	order struct { // from the network
		Unit int32
		X, Y float32
	}
	aim     struct{ X, Y float32 } // from the player
	hit     struct{ Unit, Damage int32 }
	respawn struct{ Unit int32 } // from a timer
)

type unit struct{ X, Y, GoalX, GoalY float32 }

type voice struct{ sin, cos, step, gain float32 }

// battle is the game's state and rules, which know nothing of what runs them.
// Two teams, the odd units and the even, walk to their goals and fight in passing.
type battle struct {
	units  []unit
	health []int32
	first  []int32 // by cell: its first unit, or -1
	next   []int32 // by unit: the next in its cell
	bones  [][4]float32
	voices [voiceCount]voice
	mix    [mixLength]float32
	packet []uint32
	camera aim
	round  uint32
}

func newBattle() *battle {
	b := &battle{
		units: make([]unit, unitCount), health: make([]int32, unitCount), next: make([]int32, unitCount),
		first: make([]int32, fieldCells*fieldCells), bones: make([][4]float32, boneCount), packet: make([]uint32, 0, unitCount),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range b.units {
		from, to := randomOrder(random), randomOrder(random)
		b.units[i], b.health[i] = unit{from.X, from.Y, to.X, to.Y}, 1+random.Int32N(fullHealth)
	}
	return b
}

func randomOrder(random *rand.Rand) order {
	return order{random.Int32N(unitCount), random.Float32() * (fieldCells - 1), random.Float32() * (fieldCells - 1)}
}

func (b *battle) obey(o order)     { b.units[o.Unit].GoalX, b.units[o.Unit].GoalY = o.X, o.Y }
func (b *battle) revive(r respawn) { b.health[r.Unit] = fullHealth }

func (b *battle) steer(c stage.Chunk) {
	const stride = 0.01
	for i := c.Lo; i < c.Hi; i++ {
		u := &b.units[i]
		dx, dy := u.GoalX-u.X, u.GoalY-u.Y
		share := stride / (float32(math.Sqrt(float64(dx*dx+dy*dy))) + stride)
		u.X, u.Y = u.X+dx*share, u.Y+dy*share
	}
}

func cellOf(u *unit) int { return int(u.Y)*fieldCells + int(u.X) }

func (b *battle) fileUnits(stage.Parallel) {
	b.round++
	for i := range b.first {
		b.first[i] = -1
	}
	for i := range b.units {
		cell := cellOf(&b.units[i])
		b.next[i], b.first[cell] = b.first[cell], int32(i)
	}
}

// fight appends the blows that some units deal.
func (b *battle) fight(c stage.Chunk, hits []hit) []hit {
	for i := c.Lo; i < c.Hi; i++ {
		if h, landed := b.strike(i); landed {
			hits = append(hits, h)
		}
	}
	return hits
}

// strike returns the blow that a unit deals to the nearest enemy in its cell.
func (b *battle) strike(attacker int) (hit, bool) {
	u := &b.units[attacker]
	target, nearest := int32(-1), float32(0.25)
	for other := b.first[cellOf(u)]; other >= 0; other = b.next[other] {
		dx, dy := b.units[other].X-u.X, b.units[other].Y-u.Y
		if distance := dx*dx + dy*dy; distance < nearest && (int(other)^attacker)&1 == 1 {
			target, nearest = other, distance
		}
	}
	return hit{target, 10}, (b.round+uint32(attacker))%reload == 0 && target >= 0 && b.health[attacker] > 0
}

// wound reports whether the hit killed.
func (b *battle) wound(h hit) bool {
	alive := b.health[h.Unit] > 0
	b.health[h.Unit] -= h.Damage
	return alive && b.health[h.Unit] <= 0
}

func (b *battle) animate(stage.Parallel) {
	for i := range b.bones {
		bone := &b.bones[i]
		bone[3] += 0.001 * float32(1+i%5)
		sin, cos := math.Sincos(float64(bone[3]))
		parent := &b.bones[i/2]
		bone[0], bone[1], bone[2] = parent[0]/2+float32(cos), parent[1]/2+float32(sin), b.camera.X
	}
}

func (b *battle) play(h hit) {
	b.voices[h.Unit%voiceCount] = voice{cos: 1, step: 0.02 + float32(h.Unit%64)/1000, gain: 0.1}
}

func (b *battle) mixAudio() {
	clear(b.mix[:])
	for i := range b.voices {
		v := b.voices[i]
		for n := range b.mix {
			v.sin += v.cos * v.step
			v.cos -= v.sin * v.step
			b.mix[n] += v.sin * v.gain
		}
		b.voices[i] = v
	}
}

func (b *battle) pack(stage.Parallel) {
	b.packet = b.packet[:0]
	for i, u := range b.units {
		if b.health[i] > 0 {
			b.packet = append(b.packet, uint32(u.X*64)<<20|uint32(u.Y*64)<<8|uint32(b.health[i]))
		}
	}
}
