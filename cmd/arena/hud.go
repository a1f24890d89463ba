package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

const margin = 16 // pixels

var glass = render.Fill(render.Fade(ink, 0.88))

// hud is the stage that records the standings, the banners and the players' dots on the minimap.
type hud struct {
	pen
	me      func() netplay.Player
	matches *stage.View[Match]
	menus   *stage.Reader[Menu]
	list    *render.Recorder
}

// A pen writes on the screen.
type pen struct {
	art  *art
	l    *render.List
	text []byte
}

func (h *hud) Init(s *stage.Setup) error {
	h.matches, h.menus, h.list = stage.Latest[Match](s), stage.Read[Menu](s), render.Record(s, "hud")
	return nil
}

func (h *hud) Tick(*stage.Frame) error {
	h.l = h.list.Begin()
	h.l.SetLayer(markerLayer)
	m := h.matches.Get()
	if m == nil {
		h.banner("Waiting for the server", "", ice)
		return nil
	}
	hero := m.hero(h.me())
	h.drawStandings(m, hero)
	if len(h.menus.Events()) == 0 {
		h.drawBanner(m, hero)
		h.drawHint(m, hero)
	}
	markPlayers(h.l, m)
	return nil
}

func (h *hud) drawStandings(m *Match, hero *Player) {
	h.l.SetScreen(geom.V(0, 0))
	h.l.Rect(geom.Rect{Min: square(margin), Max: geom.V(262, 112)}, glass)
	size := float32(44)
	if hero.Rank >= 1000 { // or it would run into the count of racers
		size = 32
	}
	h.write(geom.V(30, 64-size), size, render.Left, gold, "%d%s", hero.Rank, ordinal(hero.Rank))
	h.write(geom.V(248, 42), 18, render.Right, ice, "of %d", len(m.Bots)+len(m.Players))
	h.write(geom.V(248, 79), 18, render.Right, ice, "%.1f s", hero.Time.Seconds())
	for i, has := range hero.Has {
		at := geom.V(float32(43+30*i), 90)
		h.l.Circle(at, 10, render.Stroke(teamColors[i], 2))
		if has {
			h.l.Circle(at, 7, render.Fill(teamColors[i]))
		}
	}
}

func (h *hud) drawBanner(m *Match, hero *Player) {
	switch {
	case m.Phase == countdown:
		left := 1 + (countdownTime-m.InPhase-time.Millisecond)/time.Second
		h.banner(strconv.Itoa(int(left)), fmt.Sprintf("Round %d: touch all three beacons, then race to the star", m.Round), ice)
	case m.Phase == racing && m.InPhase < time.Second:
		h.banner("GO!", "", render.Fade(gold, 1-float32(m.InPhase.Seconds())))
	case hero.Home && hero.Rank == 1:
		h.banner("WINNER!", "The bots will be faster next round", gold)
	case hero.Home:
		h.banner(strconv.Itoa(hero.Rank)+ordinal(hero.Rank)+" place", "", ice)
	case m.Phase == over || m.Phase == clearing:
		h.banner("Too slow!", "", danger)
	}
}

func (h *hud) banner(title, subtitle string, color render.Color) {
	h.l.SetScreen(geom.V(0.5, 0.1))
	h.write(geom.V(0, 0), 84, render.Center, color, "%s", title)
	h.caption(104, subtitle, color)
}

func (h *pen) caption(y float32, text string, color render.Color) {
	if text != "" {
		const size = 20
		half := render.TextStyle{Font: h.art.font, Size: size}.Measure(text).Scale(0.5)
		h.l.Capsule(geom.V(-half.X, y+half.Y), geom.V(half.X, y+half.Y), 18, glass)
		h.write(geom.V(0, y), size, render.Center, color, "%s", text)
	}
}

func (h *hud) drawHint(m *Match, hero *Player) {
	hint := ""
	switch {
	case hero.Seat != h.me():
		hint = "Spectating"
	case hero.Autopilot || m.Phase == countdown:
		hint = "Arrows or drag to drive, Space or tap to blast"
	case hero.Home || m.Phase == over || m.Phase == clearing:
	case m.Phase == closing:
		hint = fmt.Sprintf("%.0f s to get home", math.Ceil((closingTime - m.InPhase).Seconds()))
	case !slices.Contains(hero.Has[:], false):
		hint = "The door is open: race to the star!"
	}
	h.l.SetScreen(geom.V(0.5, 0))
	h.caption(margin+6, hint, ice)
}

// write draws text with a shadow, so that it can be read over anything.
func (h *pen) write(at geom.Vec, size float32, align render.Align, color render.Color, format string, args ...any) {
	h.text = fmt.Appendf(h.text[:0], format, args...)
	style := render.TextStyle{Font: h.art.font, Size: size, Align: align}
	h.l.TextBytes(at.Add(square(1+size/28)), h.text, style, render.Fade(ink, float32(color.A)/255))
	h.l.TextBytes(at, h.text, style, color)
}

func ordinal(n int) string {
	if n%100/10 == 1 || n%10 > 3 {
		return "th"
	}
	return [...]string{"th", "st", "nd", "rd"}[n%10]
}
