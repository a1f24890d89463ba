package pipeline

// What enters a host's frame from outside goes to its guests as batches, each of them
//
//	uint32 the source's id, uvarint count, uvarint size, the values as package codec writes them

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
)

// outside is the sources that a host shares.
type outside struct {
	plan    *plan
	sources []sharedSource // the controls come first
	fed     []byte         // for the frame in progress
	scratch []byte
}

type sharedSource struct {
	outsideInput
	id uint32
}

// follow lists the sources again if the plan has changed.
func (m *match) follow() error {
	p, o := m.p, &m.outside
	if o.plan == p.plan {
		return nil
	}
	o.plan, o.sources = p.plan, nil
	if p.plan.unsaveable != nil {
		return fmt.Errorf("%w\nnetplay needs a plan that can be saved", p.plan.unsaveable)
	}
	controls := [controlCount]core.Source{p.changes.switches, p.changes.landings, p.files.results}
	for _, source := range append(controls[:], m.net.Follow()...) {
		about := source.About()
		c, err := codec.For(about.Type)
		if err != nil {
			return fmt.Errorf("pipeline: the simulation reads %v from %q, which cannot be sent to guests: %w", about.Topic, about.Owner, err)
		}
		id := uint32(xxhash.Sum64String(fmt.Sprint(about.Owner, "\x00", about.Topic, "\x00", about.Kind)))
		o.sources = append(o.sources, sharedSource{outsideInput{Source: source, codec: c}, id})
	}
	for _, s := range p.plan.stages {
		own := slices.DeleteFunc(slices.Clone(o.sources), func(in sharedSource) bool { return in.About().Owner != s.Name || !in.codec.HasTime() })
		if s.External && len(own) > 0 {
			s.AfterExternal = func(frame uint64) {
				for i := range own {
					own[i].normalize(frame)
				}
			}
		}
	}
	return nil
}

// feedControls and feedInputs come before the gather, and before and after changes to the plan.
func (m *match) feedControls() error {
	if m == nil || m.net == nil {
		return nil
	}
	m.takeSwitches()
	return m.feed(true)
}

func (m *match) feedInputs() error {
	if m == nil || m.net == nil {
		return nil
	}
	if err := m.follow(); err != nil {
		return err
	}
	m.net.Begin(m.p.number)
	if err := m.feed(false); err != nil {
		return err
	}
	if s := m.p.world.Misordered(m.p.number); s != nil {
		return fmt.Errorf("pipeline: the events of stage %q have other handlers on the host", s.Name)
	}
	return nil
}

// afterGather has the host's stages see the times that its guests' will.
func (m *match) afterGather(frame uint64) {
	for i := 0; m != nil && i < len(m.outside.sources); i++ {
		m.outside.sources[i].normalize(frame)
	}
}

func (m *match) afterFrame(frame uint64) {
	if m != nil && m.net != nil {
		m.net.End(frame)
	}
	if m.guest() && !m.net.Hidden {
		m.refuseFiles(frame)
	}
}

// refuseFiles answers a guest's Presentation stages. The host answers the simulation, which runs there too.
func (m *match) refuseFiles(frame uint64) {
	refuse := func(path string, load bool) {
		done := FileDone{Path: path, Loaded: load, Error: "pipeline: in a match, only the host can save or load"}
		m.p.config.Logger.Error("a checkpoint file was not saved or loaded", "path", path, "load", load, "error", done.Error)
		m.net.Tell(fileTopic, untyped.Of([]FileDone{done}))
	}
	for _, source := range m.p.files.saves {
		for _, save := range core.LocalEventsIn[SaveFile](source, frame) {
			refuse(save.Path, false)
		}
	}
	for _, source := range m.p.files.loads {
		for _, load := range core.LocalEventsIn[LoadFile](source, frame) {
			refuse(load.Path, true)
		}
	}
}

var errHostsBatch = errors.New("pipeline: the host sent a batch that is malformed")

func (m *match) feed(controls bool) error {
	for rest := m.outside.fed; len(rest) > 0; {
		id, count, data, ok := cutBatch(&rest)
		i := slices.IndexFunc(m.outside.sources, func(s sharedSource) bool { return s.id == id })
		switch {
		case !ok:
			return errHostsBatch
		case controls != (i >= 0 && i < controlCount):
			continue
		case i < 0:
			return fmt.Errorf("pipeline: in frame %d the host's simulation read an inbox or an outside stage that this program lacks", m.p.number)
		}
		s := &m.outside.sources[i]
		if count == 0 || count > uint64(len(data)/s.codec.MinSize()) || count > 1 && s.About().Kind == core.Snapshot {
			return errHostsBatch
		}
		if left, err := s.codec.Decode(s.Feed(m.p.number, int(count)), int(count), data); err != nil || len(left) > 0 {
			return fmt.Errorf("pipeline: the host's %v from %q does not fit this program: %w", s.About().Topic, s.About().Owner, codec.ErrMalformed)
		}
	}
	return nil
}

func cutBatch(from *[]byte) (id uint32, count uint64, data []byte, ok bool) {
	rest := *from
	if len(rest) < 4 {
		return 0, 0, nil, false
	}
	count, n := binary.Uvarint(rest[4:])
	size, k := binary.Uvarint(rest[4+max(n, 0):])
	if n <= 0 || k <= 0 || size > uint64(len(rest)-4-n-k) {
		return 0, 0, nil, false
	}
	data = rest[4+n+k:]
	*from = data[size:]
	return binary.LittleEndian.Uint32(rest), count, data[:size], true
}

func (m *match) AppendOutside(to []byte) (_ []byte, err error) {
	o := &m.outside
	for i := range o.sources {
		s := &o.sources[i]
		first, count := s.Batch(m.p.number - 1)
		if count == 0 {
			continue
		}
		if o.scratch, err = s.codec.Append(o.scratch[:0], first, count); err != nil {
			return nil, fmt.Errorf("pipeline: %v from %q cannot be sent to guests: %w", s.About().Topic, s.About().Owner, err)
		}
		to = binary.AppendUvarint(binary.LittleEndian.AppendUint32(to, s.id), uint64(count))
		to = append(binary.AppendUvarint(to, uint64(len(o.scratch))), o.scratch...)
	}
	return to, nil
}

func (m *match) Results() []byte { return m.p.journal.hasher.words }

func (m *match) Differ(ours, theirs []byte) (stage, what string) {
	hashes := func(words []byte) map[uint64]uint64 {
		byID := map[uint64]uint64{}
		for words = words[min(len(words), 8):]; len(words) >= 16; words = words[16:] {
			byID[binary.LittleEndian.Uint64(words)] = binary.LittleEndian.Uint64(words[8:])
		}
		return byID
	}
	here, there := hashes(ours), hashes(theirs)
	for _, r := range m.p.journal.hasher.results {
		if len(theirs) > 0 && here[r.id] != there[r.id] {
			return r.stage, r.name
		}
	}
	return "", ""
}
