package bench

import (
	"context"
	"strconv"
	"time"
)

// showProgress redraws one line on the terminal. It allocates nothing as it goes,
// since that would count against the frames.
func (m *measurement) showProgress(ctx context.Context) {
	const width, clearLine = 24, "\r\x1b[K"
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	line := make([]byte, 0, 256)
	for began := time.Now(); ; {
		frames, done := m.meter.frames.Load(), 0.0
		if m.Config.Frames > 0 {
			done = float64(frames) / float64(m.Config.Frames)
		}
		if m.Duration > 0 {
			done = max(done, float64(time.Since(began))/float64(m.Duration))
		}
		line = append(line[:0], clearLine+"measuring "...)
		for i := range width {
			if float64(i) < done*width {
				line = append(line, "━"...)
			} else {
				line = append(line, "·"...)
			}
		}
		line = append(strconv.AppendUint(append(line, ' '), frames, 10), " frames, "...)
		line = append(strconv.AppendUint(line, m.meter.missed.Load(), 10), " missed"...)
		_, _ = m.prog.Stderr.Write(line)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			_, _ = m.prog.Stderr.Write([]byte(clearLine))
			return
		}
	}
}
