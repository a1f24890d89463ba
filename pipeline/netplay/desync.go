package netplay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/pipeline"
)

// A guest gives up after this many desyncs in a minute, since healing is plainly of no use.
const maxDesyncs = 5

// Desync says where a guest's simulation first differed from the host's. If the run
// or the link ended before the host's state had come, it has only the Frame.
type Desync struct {
	Frame uint64
	Stage string // empty if the host no longer knew
	What  string // the name of its state, or the topic of its events

	// The first field that differs in the states of a later frame, from which the guest was healed.
	Later       uint64
	Field       string
	Guest, Host string // its values, as JSON

	Evidence string // a directory with both those states, or empty if they could not be written
}

func (d Desync) String() string {
	text := fmt.Sprintf("the guest first differed from the host in frame %d", d.Frame)
	if d.Stage != "" {
		text += fmt.Sprintf(", in %s of stage %q", d.What, d.Stage)
	}
	if d.Field != "" {
		text += fmt.Sprintf("; before frame %d, %s is %.200s here and %.200s on the host", d.Later, d.Field, d.Guest, d.Host)
	}
	return text
}

type desync struct {
	frame   uint64
	results []byte
}

func (g *guest) noteDesync(frame uint64) error {
	now := g.now()
	g.status.Desyncs++
	g.healed = append(slices.DeleteFunc(g.healed, func(at time.Duration) bool { return now-at > time.Minute }), now)
	if len(g.healed) > maxDesyncs {
		return fmt.Errorf("netplay: the guest differs from the host again in frame %d, after %d repairs in a minute; pipeline.Check and framerail vet find the cause", frame, maxDesyncs)
	}
	g.healing = &desync{frame, bytes.Clone(g.engine.Results())}
	g.ask(askToHeal, frame)
	return nil
}

// explain reports the desync. The guest must be at the frame of the host's checkpoint.
func (g *guest) explain(hostResults, hosts []byte) {
	d := Desync{Later: g.engine.Number()}
	d.Stage, d.What = g.engine.Differ(g.healing.results, hostResults)
	marshal, err := g.engine.Save()
	g.report(d, func(d *Desync) error {
		if err != nil {
			return err
		}
		ours, err := marshal()
		if err != nil {
			return err
		}
		return errors.Join(d.compare(ours, hosts), d.keep(g.connection.options.Evidence, ours, hosts))
	})
}

// reportUnexplained reports a desync that no state will come for: the run is over, or has gone on from another state.
func (g *guest) reportUnexplained() {
	if g.healing != nil {
		g.report(Desync{}, func(*Desync) error { return errors.New("the host's state did not come in time") })
	}
}

func (g *guest) report(d Desync, gather func(*Desync) error) {
	d.Frame, g.healing = g.healing.frame, nil
	g.explaining.Add(1)
	g.beside(func() {
		defer g.explaining.Done()
		if err := gather(&d); err != nil {
			g.logger.Warn("the evidence of a desync is not whole", "error", err)
		}
		g.logger.Error("desync: "+d.String()+"; --check and framerail vet find the cause", "evidence", d.Evidence)
		if notify := g.connection.options.OnDesync; notify != nil {
			notify(d)
		}
	})
}

// compare finds the field, in the state that is to blame if there is one.
func (d *Desync) compare(ours, hosts []byte) error {
	var sides [2]map[string]json.RawMessage
	for i, data := range [2][]byte{ours, hosts} {
		var c pipeline.Checkpoint
		if err := c.UnmarshalBinary(data); err != nil {
			return err
		}
		text, err := c.MarshalJSON()
		if err = errors.Join(err, json.Unmarshal(text, &sides[i])); err != nil {
			return err
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(sides[0])), func(name string) bool { return !strings.Contains(name, ": ") })
	own := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, d.Stage+": ") })
	for _, name := range slices.Concat([]string{d.Stage + ": " + d.What}, own, names) {
		if sides[0][name] == nil || sides[1][name] == nil {
			continue
		}
		if diff, differ := state.Diff(sides[0][name], sides[1][name]); differ {
			d.Field, d.Guest, d.Host = name+diff.Path, diff.First, diff.Second
			break
		}
	}
	return nil
}

func (d *Desync) keep(parent string, ours, hosts []byte) error {
	if parent != "" {
		if err := os.MkdirAll(parent, 0o750); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp(parent, fmt.Sprintf("desync-%d-", d.Frame))
	if err != nil {
		return err
	}
	for name, data := range map[string][]byte{"guest.save": ours, "host.save": hosts, "desync.txt": []byte(d.String() + "\n")} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	d.Evidence = dir
	return nil
}
