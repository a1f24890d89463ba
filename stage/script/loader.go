// Reading scripts, and noticing when they change.
//
// Invariants: mu guards names, changed and rereads. The watcher touches nothing else of
// the loader's, and holds mu for no read of a file. Everything else belongs to
// whoever calls take, which compares each text with the last that it gave out.

package script

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/text"
)

// MaxFileSize is the longest script, in bytes.
const MaxFileSize = 1 << 20

// source is a file's text, or why there is none. As an event it is recorded.
type source struct{ File, Text, Error string }

type loader struct {
	files   fs.FS
	poll    time.Duration
	given   map[string]source
	readAll atomic.Bool

	watcher errgroup.Group
	stop    context.CancelFunc // nil until the watcher has started

	mu      sync.Mutex
	names   []string
	changed []source
	rereads int // times that take has read every file, which outdates what the watcher is reading
}

func newLoader(files fs.FS, poll time.Duration) *loader {
	return &loader{files: files, poll: poll, given: map[string]source{}}
}

// take returns the files that have changed, and those of wanted that are new. wanted only ever grows.
func (l *loader) take(wanted []string) []source {
	l.mu.Lock()
	sources, unread := l.changed, wanted[len(l.names):]
	l.changed, l.names = nil, append(l.names, unread...)
	if l.readAll.Swap(false) {
		sources, unread = nil, wanted
		l.rereads++
	}
	l.mu.Unlock()

	for _, name := range unread {
		sources = append(sources, l.read(name))
	}
	if l.stop == nil && l.poll > 0 && len(wanted) > 0 {
		var ctx context.Context
		ctx, l.stop = context.WithCancel(context.Background())
		l.watcher.Go(func() error { l.watch(ctx); return nil })
	}
	return slices.DeleteFunc(sources, func(s source) bool {
		same := l.given[s.File] == s
		l.given[s.File] = s
		return same
	})
}

// watch offers a text once it has read it twice running, so that a file which
// an editor is half-way through saving is passed over.
func (l *loader) watch(ctx context.Context) {
	ticker := time.NewTicker(l.poll)
	defer ticker.Stop()
	last := map[string]source{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		l.mu.Lock()
		names, rereads := l.names, l.rereads
		l.mu.Unlock()
		var steady []source
		for _, name := range names {
			s := l.read(name)
			if s == last[name] {
				steady = append(steady, last[name]) // the older copy, which take may already hold, and so compares at once
			} else {
				last[name] = s
			}
		}
		l.mu.Lock()
		if l.rereads == rereads {
			l.changed = steady
		}
		l.mu.Unlock()
	}
}

func (l *loader) read(name string) source {
	content, err := readText(l.files, name)
	if err != nil {
		return source{File: name, Error: err.Error()}
	}
	return source{File: name, Text: content}
}

func readText(files fs.FS, name string) (string, error) {
	f, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(text.Reader(f), MaxFileSize+1))
	if len(data) > MaxFileSize {
		return "", fmt.Errorf("it is longer than the limit of %d bytes", MaxFileSize)
	}
	return string(data), err
}

func (l *loader) close() error {
	l.poll = -1
	if l.stop != nil {
		l.stop()
	}
	return l.watcher.Wait()
}
