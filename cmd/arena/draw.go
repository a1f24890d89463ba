package main

import (
	"cmp"
	"image"
	"math"
	"strconv"

	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

const (
	mainView     = "main"
	waveSpeed    = 24 // of a blast's ring
	longestTrail = 3  // metres behind a bot
)

// The first of each kind's IDs, by which a view eases things to where a rollback has put them.
const playerIDs, botIDs, crateIDs = 1, 1 + maxPlayers, 1 + maxPlayers + maxBots

var (
	firstSize = image.Pt(1280, 720)
	leastSize = image.Pt(960, 540) // in a smaller window the panels would overlap
	viewSpan  = geom.V(48, 27)
	sunlight  = geom.V(0.14, 0.2) // where a crate's shadow falls
)

// painter is the stage that records the arena, as seen from above one player.
type painter struct {
	art     *art
	me      func() netplay.Player
	matches *stage.View[Match]
	events  *stage.Reader[input.Event]
	list    *render.Recorder

	// These are worked out once for a course.
	course  course
	scenery render.List
	targets [beacons + 1]geom.Vec
	door    geom.Rect

	picture image.Point // its size
	eye     geom.Vec
	now     float32 // seconds
}

func (p *painter) Init(s *stage.Setup) error {
	p.matches, p.list = stage.Latest[Match](s), render.Record(s, "arena")
	p.events, p.picture = stage.Read[input.Event](s), firstSize
	return nil
}

func (p *painter) Tick(f *stage.Frame) error {
	for _, e := range p.events.Events() {
		if e.Kind == input.Resize {
			p.picture = image.Pt(int(e.Size.X), int(e.Size.Y))
		}
	}
	m := p.matches.Get()
	if m == nil {
		return nil
	}
	l, hero := p.list.Begin(), m.hero(p.me())
	if m.Course != p.course {
		p.course, p.targets, p.door, p.eye = m.Course, m.Course.targets(), m.Course.box("D"), hero.At.Pos
		drawScenery(&p.scenery, m.Course)
	}
	if f.Jumped() {
		p.eye = hero.At.Pos
	}
	p.now = float32(f.Time.Seconds())
	camera := p.follow(hero)
	l.Aim(mainView, camera)
	l.Append(&p.scenery)
	for i := range beacons {
		p.drawBeacon(l, i, m.Lit[i], hero.Has[i])
	}
	p.drawGoal(l)
	p.drawDoor(l, m)
	p.drawCrowd(l, m, camera.Visible(p.picture))
	for i := range m.Players {
		l.SetID(playerIDs + uint32(m.Players[i].Seat))
		p.drawPlayer(l, &m.Players[i], &m.Players[i] == hero)
	}
	return nil
}

// follow eases the camera to a little ahead of the hero, keeps it inside the arena, and shakes it after a blast.
func (p *painter) follow(hero *Player) render.Camera {
	focus := hero.At.Pos.Add(hero.Velocity.Scale(0.5))
	if hero.Home {
		focus = p.targets[beacons].Sub(geom.V(0, 3)) // the goal, below the banner
	}
	p.eye = p.eye.Lerp(focus, 0.06)
	size, seen := p.course.size(), render.Camera{Span: viewSpan}.Visible(p.picture).Size() // more than viewSpan, in a window of another shape
	least := geom.V(min(seen.X, size.X), min(seen.Y, size.Y)).Scale(0.5)
	most := size.Sub(least)
	center := geom.V(min(max(p.eye.X, least.X), most.X), min(max(p.eye.Y, least.Y), most.Y))
	shake := max(0.3-float32(hero.SinceBlast.Seconds()), 0)
	return render.Camera{Center: center.Add(around(97*p.now, shake)), Span: viewSpan}
}

func (p *painter) drawCrowd(l *render.List, m *Match, seen geom.Rect) {
	seen = geom.Rect{Min: seen.Min.Sub(square(longestTrail)), Max: seen.Max.Add(square(longestTrail))}
	l.SetLayer(shadowLayer)
	for i, at := range m.Crates {
		if seen.Contains(at.Pos) {
			l.SetID(crateIDs + uint32(i))
			l.Box(geom.Transform{Pos: at.Pos.Add(sunlight), Rot: at.Rot}, square(crateSide/2), render.Fill(render.Fade(ink, 0.6)))
		}
	}
	l.SetLayer(glowLayer)
	l.SetBlend(render.Add)
	for i, bot := range m.Bots {
		if seen.Contains(bot.At.Pos) {
			l.SetID(botIDs + uint32(i))
			p.drawTrail(l, bot, 0.55, teamColors[bot.Team])
		}
	}
	l.SetLayer(bodyLayer)
	l.SetBlend(render.Alpha)
	for i, at := range m.Crates {
		if seen.Contains(at.Pos) {
			l.SetID(crateIDs + uint32(i))
			l.Sprite(p.art.crates[i%len(p.art.crates)], at, square(1), render.White)
		}
	}
	for i, bot := range m.Bots {
		if seen.Contains(bot.At.Pos) {
			l.SetID(botIDs + uint32(i))
			l.Sprite(p.art.craft, bot.At, square(1), teamColors[bot.Team])
		}
	}
}

func (p *painter) drawTrail(l *render.List, c Craft, width float32, color render.Color) {
	length := width + min(0.18*c.Velocity.Len(), 2.5)
	l.Sprite(p.art.trail, geom.Transform{Pos: c.At.Apply(geom.V(-0.42*length, 0)), Rot: c.At.Rot}, geom.V(length, width), color)
}

func (p *painter) drawPlayer(l *render.List, player *Player, isHero bool) {
	at, color := player.At.Pos, playerColors[player.Team]
	l.SetLayer(glowLayer)
	p.shine(l, at, 3.5, render.Fade(color, 0.45))
	l.SetBlend(render.Add)
	p.drawTrail(l, player.Craft, 1.1, gold)
	l.SetBlend(render.Alpha)

	l.SetLayer(skyLayer)
	l.Sprite(p.art.craft, player.At, square(1.6), color)
	charge := min(float32(player.SinceBlast)/float32(rechargeTime), 1)
	drawArc(l, at, 1.15, -math.Pi/2, 2*math.Pi*charge, 0.09, render.Fade(color, 0.3+float32(0.6*charge*charge)))
	if radius := float32(waveSpeed * player.SinceBlast.Seconds()); radius < blastRadius {
		left := 1 - radius/blastRadius
		p.shine(l, at, blastRadius, render.Fade(gold, left))
		l.Circle(at, 1+radius, render.Stroke(render.Fade(ice, left), 0.1+float32(0.6*left)))
	}
	if !isHero {
		name := cmp.Or(player.Name, "player "+strconv.Itoa(int(player.Seat)+1))
		l.Text(at.Sub(geom.V(0, 2.2)), name, render.TextStyle{Font: p.art.font, Size: 0.7, Align: render.Center}, color)
	}
	if way := player.Way; isHero && !player.Home {
		tip, side := at.Add(way.Scale(2.2)), way.Perp().Scale(0.35)
		base := tip.Sub(way.Scale(0.4))
		l.Polyline([]geom.Vec{base.Add(side), tip, base.Sub(side)}, 0.16, gold)
	}
}

func (p *painter) drawBeacon(l *render.List, i int, lit, collected bool) {
	at, reach, color := p.targets[i], p.course.reach(), teamColors[i]
	l.SetLayer(floorLayer)
	l.Circle(at, reach, render.Fill(render.Fade(color, 0.12)))
	if lit {
		p.shine(l, at, min(2.4*reach, 8), render.Fade(color, 0.7))
	}
	if !collected { // it calls to the hero
		_, pulse := math.Modf(float64(p.now))
		l.Circle(at, reach*(1+float32(pulse)), render.Stroke(render.Fade(color, 0.7*(1-float32(pulse))), 0.12))
	}
	for third := range 3 {
		drawArc(l, at, reach, p.now+float32(third)*2*math.Pi/3, 1.6, 0.2, color)
	}
	l.Text(at.Sub(geom.V(0, 1.4)), strconv.Itoa(i+1), render.TextStyle{Font: p.art.font, Size: 2.4, Align: render.Center}, color)
}

func (p *painter) drawGoal(l *render.List) {
	at, reach := p.targets[beacons], p.course.reach()
	l.SetLayer(floorLayer)
	p.shine(l, at, min(2.4*reach, 8), render.Fade(gold, 0.6))
	const squares = 12 // to a ring of the chequered flag
	for i := range 2 * squares {
		angle, radius := math.Pi*float32(i)/squares-float32(0.4*p.now), reach*(1-float32(0.22*float32(i%2)))
		l.Box(geom.At(at.Add(around(angle, radius)), angle), square(0.11*reach), render.Fill(ice))
	}
	var star [10]geom.Vec
	for i := range star {
		star[i] = at.Add(around(float32(0.6*p.now)+math.Pi*float32(i)/5, reach*(0.58-float32(0.32*float32(i%2)))))
	}
	l.Polygon(star[:], render.Fill(gold))
}

// drawDoor draws two leaves that slide into the walls, and a lamp for each lock.
func (p *painter) drawDoor(l *render.List, m *Match) {
	middle, half := p.door.Center(), p.door.Size().Scale(0.5)
	l.SetLayer(bodyLayer)
	p.shine(l, middle, 2*half.Y, render.Fade(danger, 0.6*(1-m.DoorOpen)))
	for _, side := range []float32{-1, 1} {
		leaf, size := geom.At(middle.Add(geom.V(0, side*half.Y*(0.5+m.DoorOpen))), 0), geom.V(half.X-0.1, half.Y/2)
		l.Box(leaf, size, render.Fill(render.Hex(0x3a1428)))
		l.Box(leaf, size, render.Stroke(danger, 0.14))
	}
	for i, lit := range m.Lit {
		at, color := middle.Add(geom.V(0, float32(i-1)*half.Y/2)), render.Fade(teamColors[i], 1-m.DoorOpen)
		l.Circle(at, 0.55, render.Fill(render.Fade(ink, 1-m.DoorOpen)))
		l.Circle(at, 0.55, render.Stroke(color, 0.1))
		if lit {
			l.Circle(at, 0.4, render.Fill(color))
			p.shine(l, at, 1.6, color)
		}
	}
}

func (p *painter) shine(l *render.List, at geom.Vec, radius float32, color render.Color) {
	l.SetBlend(render.Add)
	l.Sprite(p.art.glow, geom.At(at, 0), square(2*radius), color)
	l.SetBlend(render.Alpha)
}

func drawArc(l *render.List, center geom.Vec, radius, from, sweep, width float32, color render.Color) {
	var points [65]geom.Vec
	steps := 1 + int(sweep*63/(2*math.Pi))
	for i := range steps + 1 {
		points[i] = center.Add(around(from+sweep*float32(i)/float32(steps), radius))
	}
	l.Polyline(points[:steps+1], width, color)
}

func around(angle, radius float32) geom.Vec { return geom.Angle(angle).Apply(geom.V(radius, 0)) }

func square(side float32) geom.Vec { return geom.V(side, side) }
