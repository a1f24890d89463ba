package window

import (
	"fmt"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/framerail/framerail/stage"
)

// Cursor is how the mouse's pointer looks and behaves over the window.
type Cursor uint8

// The cursors.
const (
	CursorArrow Cursor = iota
	CursorText
	CursorCrosshair
	CursorHand
	CursorMove
	CursorHidden
	// CursorCaptured is hidden and cannot leave the window, so the mouse moves without limit: read input.State's Motion.
	CursorCaptured
)

// SetCursor is an event that changes the cursor.
type SetCursor struct{ Cursor Cursor }

// SetFullscreen is an event that has the window fill the screen, or go back to its size.
type SetFullscreen struct{ On bool }

// controls is what the stages have asked of the window.
type controls struct {
	cursor     Cursor
	fullscreen bool
	switches   uint64 // counts SetFullscreen, since the user may have undone the last, with Escape or a title bar's button
}

// readControls returns what brings c up to date in each Tick.
func readControls(s *stage.Setup) func(c *controls) error {
	cursors, switches := stage.ReadKept[SetCursor](s), stage.ReadKept[SetFullscreen](s)
	return func(c *controls) error {
		for _, e := range cursors.Events() {
			c.cursor = e.Cursor
		}
		for _, e := range switches.Events() {
			c.fullscreen, c.switches = e.On, c.switches+1
		}
		if c.cursor > CursorCaptured {
			return fmt.Errorf("window: there is no cursor %d; use the Cursor constants", c.cursor)
		}
		return nil
	}
}

// apply makes the changes from c to wanted.
func (c *controls) apply(wanted controls) {
	if wanted.switches != c.switches {
		ebiten.SetFullscreen(wanted.fullscreen)
	}
	if wanted.cursor != c.cursor {
		ebiten.SetCursorMode(map[Cursor]ebiten.CursorModeType{
			CursorHidden: ebiten.CursorModeHidden, CursorCaptured: ebiten.CursorModeCaptured,
		}[wanted.cursor])
		ebiten.SetCursorShape(map[Cursor]ebiten.CursorShapeType{
			CursorText: ebiten.CursorShapeText, CursorCrosshair: ebiten.CursorShapeCrosshair,
			CursorHand: ebiten.CursorShapePointer, CursorMove: ebiten.CursorShapeMove,
		}[wanted.cursor])
	}
	*c = wanted
}
