// Reading scripts, and noticing when they change.
//
// Invariants: mu guards watched, changed and rereads. The watcher touches nothing else of
// the loader's, and holds mu for no read of a file. Everything else belongs to whoever calls take.

package script

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/text"
)

// MaxFileSize is the longest script, in bytes.
const MaxFileSize = 1 << 20

// source is a file's text, or why there is none. As an event it is recorded.
type source struct{ File, Text, Error string }

func (s source) digest() uint64 {
	return xxhash.Sum64String(s.Text) ^ xxhash.Sum64String("error: "+s.Error)
}

type reading struct {
	source
	digest uint64
}

type loader struct {
	files   fs.FS
	poll    time.Duration
	latest  map[string]reading
	readAll atomic.Bool

	watcher errgroup.Group
	stop    context.CancelFunc // nil until the watcher has started

	mu      sync.Mutex
	watched []string // only ever grows
	changed []source
	rereads int // times that take has read every file, which outdates what the watcher is reading
}

func newLoader(files fs.FS, poll time.Duration) *loader {
	return &loader{files: files, poll: poll, latest: map[string]reading{}}
}

// take returns the files whose text is not the one that the host has seen, which a restore can change too.
func (l *loader) take(files []file) (sources []source) {
	l.mu.Lock()
	changed := l.changed
	if l.changed = nil; l.readAll.Swap(false) {
		changed = nil
		clear(l.latest)
		l.rereads++
	}
	l.mu.Unlock()

	for _, s := range changed {
		if l.latest[s.File].source != s {
			l.latest[s.File] = reading{s, s.digest()}
		}
	}
	for _, f := range files {
		r, known := l.latest[f.name]
		if !known {
			s, fixed := l.read(f.name)
			r = reading{s, s.digest()}
			if l.latest[f.name] = r; !fixed {
				l.startWatching(f.name)
			}
		}
		if r.digest != f.seen {
			sources = append(sources, r.source)
		}
	}
	return sources
}

func (l *loader) startWatching(name string) {
	if l.poll <= 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.watched, name) {
		l.watched = append(l.watched, name)
	}
	if l.stop == nil {
		ctx, stop := context.WithCancel(context.Background())
		poll := l.poll
		l.stop = stop
		l.watcher.Go(func() error { l.watch(ctx, poll); return nil })
	}
}

// watch offers a text once it has read it twice running, so that a file which
// an editor is half-way through saving is passed over.
func (l *loader) watch(ctx context.Context, poll time.Duration) {
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	last := map[string]source{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		l.mu.Lock()
		names, rereads := l.watched, l.rereads
		l.mu.Unlock()
		var steady []source
		for _, name := range names {
			s, _ := l.read(name)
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

// read also reports whether the file cannot change.
func (l *loader) read(name string) (_ source, fixed bool) {
	f, err := l.files.Open(name)
	if err != nil {
		return source{File: name, Error: err.Error()}, isFixed(l.files)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(text.Reader(f), MaxFileSize+1))
	if len(data) > MaxFileSize {
		err = fmt.Errorf("it is longer than the limit of %d bytes", MaxFileSize)
	}
	if err != nil {
		return source{File: name, Error: err.Error()}, isFixed(f)
	}
	return source{File: name, Text: string(data)}, isFixed(f)
}

// isFixed reports whether a file or a file system is embedded or zipped. Asking a file sees through wrappers such as fs.Sub.
func isFixed(v any) bool {
	t := reflect.TypeOf(v)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.PkgPath() == "embed" || t.PkgPath() == "archive/zip"
}

func (l *loader) close() error {
	l.poll = -1
	if l.stop != nil {
		l.stop()
	}
	return l.watcher.Wait()
}
