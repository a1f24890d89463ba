package pipeline_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestACheckpointSurvivesADeploy(t *testing.T) {
	type before struct{ Gold, Mana int16 }
	type after struct{ Level, Gold int64 }
	var log logBook
	old, current, c, state := open(t, pipeline.Config{}), open(t, pipeline.Config{Logger: log.logger()}), new(pipeline.Checkpoint), after{Level: 1}
	old.Add("hero", keeping(&before{70, 3}))
	old.Add("gone", keeping(new(int)))
	current.Add("hero", keeping(&state))
	current.Add("new", keeping(new(int)))
	must(t, errors.Join(old.Step(), old.Save(c), c.UnmarshalBinary(written(t, c)), current.Restore(c), current.Step()))
	same(t, "state", state, after{1, 70})
	mentions(t, &log, "after.Mana was saved, but", "after.Level is in this program", `\"new\" is in this program`, "gone: it was saved")
}

func TestABadCheckpointIsRefusedAndChangesNothing(t *testing.T) {
	g, c := openFarm(t, pipeline.Config{}), new(pipeline.Checkpoint)
	g.play(t, 0, 20)
	must(t, g.Save(c))
	good := written(t, c)
	changed := func(at int, by byte) []byte {
		data := bytes.Clone(good)
		data[at] += by
		return data
	}
	for want, data := range map[string][]byte{
		"not a Framerail checkpoint": []byte("a shopping list"), "cut short": good[:len(good)-1], "format 2": changed(8, 1),
		"checksum": changed(len(good)/2, 1), "follows its end": append(bytes.Clone(good), 0), "impossible": changed(15, 0x7f),
	} {
		path := filepath.Join(t.TempDir(), "bad.save")
		must(t, os.WriteFile(path, data, 0o600))
		mentions(t, c.UnmarshalBinary(data), want)
		mentions(t, c.ReadFile(path), want, "bad.save")
	}
	same(t, "the checkpoint", written(t, c), good)

	other, slow, wrong := open(t, pipeline.Config{Rate: 100}), open(t, pipeline.Config{}), open(t, pipeline.Config{Rate: 100})
	other.Add("chess", keeping(new(int)))
	mentions(t, other.Restore(c), "another program")
	mentions(t, slow.Restore(c), "saved at 100 Hz")
	farmers, income := []*farmer{{Name: "kept"}}, "text"
	wrong.Add("fields", stage.New(func(s *stage.Setup) stage.Func { s.State("farmers", &farmers); return nil }))
	wrong.Add("taxes", stage.New(func(s *stage.Setup) stage.Func { s.State("income", &income); return nil }))
	mentions(t, wrong.Restore(c), "taxes: income is string in this program")
	same(t, "state", []any{len(farmers), farmers[0].Name, wrong.Step()}, []any{1, "kept", nil})
}

var writeSamples = flag.Bool("write-samples", false, "write the samples of stored formats that do not exist yet")

// The samples are what users have stored. They must never be written again.
func TestTheSamplesOfStoredFormatsStillOpen(t *testing.T) {
	const checkpoint, journal = "testdata/format1.checkpoint", "testdata/format2.journal"
	const want = "60096791b8556973 63 map[0:166 1:1230 2:224]"
	var c pipeline.Checkpoint
	if _, err := os.Stat(journal); *writeSamples && err != nil {
		g := newFarm(pipeline.Config{Seed: 7})
		g.Record(journal, pipeline.RecordOptions{})
		g.play(t, 0, 31)
		must(t, errors.Join(g.Save(&c), c.WriteFile(checkpoint)))
		g.play(t, 31, 40)
		must(t, g.Restore(&c))
		g.play(t, 31, 60)
		must(t, g.Close())
	}
	loaded, replayed := openFarm(t, pipeline.Config{}), newFarm(pipeline.Config{})
	must(t, errors.Join(c.ReadFile(checkpoint), loaded.Restore(&c)))
	loaded.play(t, 31, 60)
	replayed.Replay(journal, pipeline.ReplayOptions{})
	must(t, replayed.Run(t.Context()))
	same(t, "the runs", []string{loaded.summary(), replayed.summary(), loaded.log.String()}, []string{want, want, ""})

	var shown struct {
		Farmers []struct{ Name string } `json:"fields: farmers"`
	}
	text, err := json.Marshal(&c)
	must(t, errors.Join(err, json.Unmarshal(text, &shown)))
	same(t, "the second farmer", shown.Farmers[1].Name, "farmer 1")
}

const checkpointHead = 20

func FuzzRestore(f *testing.F) {
	sample, err := os.ReadFile("testdata/format1.checkpoint")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sample[checkpointHead:])
	f.Fuzz(func(t *testing.T, body []byte) { restoreUntrusted(t, sample, body) })
}

func restoreUntrusted(t *testing.T, sample, body []byte) {
	data := binary.LittleEndian.AppendUint32(slices.Clone(sample[:checkpointHead-8]), uint32(len(body)))
	data = append(binary.LittleEndian.AppendUint32(data, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))), body...)
	var c, before, after pipeline.Checkpoint
	if c.UnmarshalBinary(data) != nil {
		return
	}
	_, _ = c.MarshalJSON() // it must only not crash
	g := newFarm(pipeline.Config{Threads: 1, Pace: pipeline.Free})
	defer g.Close()
	must(t, g.Save(&before))
	if g.Restore(&c) != nil {
		must(t, g.Save(&after))
		same(t, "the pipeline is unchanged by a refusal", bytes.Equal(written(t, &after), written(t, &before)), true)
	}
	for i := 0; i < 12 && g.Step() == nil; { // the farm's own code may fail, but not the pipeline's
		i++
	}
}

// Each byte of the values is changed in turn, behind a good checksum.
func TestNoChangedByteCrashesOrHangsARestoredPipeline(t *testing.T) {
	sample, err := os.ReadFile("testdata/format1.checkpoint")
	must(t, err)
	body, stride := sample[checkpointHead:], 3
	if testing.Short() {
		stride = 41
	}
	for at := bytes.LastIndex(body, []byte("}]}")); at < len(body); at += stride {
		changed := bytes.Clone(body)
		changed[at] ^= 1 << (at & 7)
		restoreUntrusted(t, sample, changed)
	}
}

// bag must have its Held among its Items, and its owner must be alive.
type bag struct {
	Items []string
	Held  int
	alive *bool `framerail:"-"`
}

func (b *bag) CheckLoaded() error {
	if b.Items[b.Held] == "" || !*b.alive {
		return errors.New("nobody holds anything")
	}
	return nil
}

func TestStateCanRefuseWhatWasLoadedIntoIt(t *testing.T) {
	for want, c := range map[string]struct {
		bag
		alive bool
	}{
		"":                               {bag{Items: []string{"axe", "rope"}, Held: 1}, true},
		"bag: it: nobody holds anything": {bag{Items: []string{"axe"}}, false},
		"out of range":                   {bag{Held: 3}, true},
	} {
		from, to, saved, alive := open(t, pipeline.Config{}), open(t, pipeline.Config{}), new(pipeline.Checkpoint), true
		ours := bag{Items: []string{"map"}, alive: &alive}
		from.Add("bag", keeping(&c.bag))
		from.Add("owner", keeping(&c.alive))
		to.Add("bag", keeping(&ours))
		to.Add("owner", keeping(&alive))
		must(t, errors.Join(from.Step(), from.Save(saved), saved.UnmarshalBinary(written(t, saved))))
		if err := to.Restore(saved); want == "" {
			same(t, "the loaded bag", []any{err, ours.Items, ours.Held}, []any{nil, c.Items, 1})
		} else {
			mentions(t, err, want)
			same(t, "the state after a refusal", []any{ours.Items, ours.Held, alive, to.Step()}, []any{[]string{"map"}, 0, true, nil})
		}
	}
}
