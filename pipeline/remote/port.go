package remote

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline/remote/internal/host"
	"github.com/framerail/framerail/pipeline/remote/internal/peer"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// port is a topic as one process sends or receives it.
type port struct {
	Topic
	codec  *codec.Codec
	stride uintptr // of the server's values
	from   core.Batcher
	to     core.Feeder
	stamp  uintptr // the size of what comes before a snapshot's value
	pairs  bool    // a unit views it, and so needs the snapshot before the newest too

	sent    uint64        // the frame of the last snapshot sent, plus one
	scratch reflect.Value // a slice that rehearse decodes into
}

// ports are the topics of one direction. A section names one by its index.
type ports []*port

const maxTopics = 1024

func newPorts(topics []Topic) (ports, error) {
	if len(topics) > maxTopics {
		return nil, fmt.Errorf("it has %d topics, but the limit is %d", len(topics), maxTopics)
	}
	var all ports
	seen := map[wire.Topic]bool{}
	for _, t := range topics {
		if t.client.Key.Type == nil {
			return nil, errors.New("it has a zero Topic; make one with Events, Snapshots, Signed or Private")
		}
		key := t.client.Key
		c, err := codec.For(key.Type)
		if err = errors.Join(t.mistake, err); err != nil {
			return nil, fmt.Errorf("its topic %v cannot cross the network: %w", key, err)
		}
		named := wire.Topic{Name: key.String(), Snapshot: t.client.IsSnapshot()}
		if seen[named] {
			return nil, fmt.Errorf("it has the topic %v twice in one direction; give one of them a name", key)
		}
		seen[named] = true
		p := &port{Topic: t, codec: c, stride: t.server.Key.Type.Size()}
		if all = append(all, p); t.client.IsSnapshot() {
			p.stamp = t.client.ValueOffset()
		}
	}
	return all, nil
}

func (ps ports) describe() []wire.Topic {
	topics := make([]wire.Topic, len(ps))
	for i, p := range ps {
		topics[i] = wire.Topic{Name: p.client.Key.String(), Snapshot: p.client.IsSnapshot(), Layout: p.codec.Layout()}
	}
	return topics
}

// values is a run of events, or a snapshot and the frame in which it was made.
type values struct {
	first unsafe.Pointer
	count int
	frame uint64
}

// values describes what a Batch has returned.
func (p *port) values(first unsafe.Pointer, count int) values {
	if count == 0 || !p.client.IsSnapshot() {
		return values{first: first, count: count}
	}
	return values{unsafe.Add(first, p.stamp), 1, *(*uint64)(first)}
}

func valuesOf[T any](events ...T) values {
	return values{first: unsafe.Pointer(unsafe.SliceData(events)), count: len(events)}
}

// appendSection appends values, if there are any, as the section of the topic with that index.
func (p *port) appendSection(batch []byte, index int, v values, frame uint64) ([]byte, error) {
	if v.count == 0 {
		return batch, nil
	}
	s := wire.Section{Topic: index, Count: v.count}
	if p.client.IsSnapshot() {
		s.Age = frame - v.frame
	}
	batch = wire.OpenSection(batch, s)
	from := len(batch)
	batch, err := p.codec.Append(batch, v.first, v.count)
	if err != nil {
		return nil, fmt.Errorf("remote: topic %v: %w", p.client.Key, err)
	}
	wire.CloseSection(batch, from)
	return batch, nil
}

// count returns how many values a body has, once it is sure that their bytes could hold them.
func (ps ports) count(body wire.Body) (values int, err error) {
	for s := range body.Sections {
		if s.Topic >= len(ps) {
			return 0, fmt.Errorf("it has topic number %d, but there are only %d", s.Topic, len(ps))
		}
		if err := ps[s.Topic].fits(s); err != nil {
			return 0, err
		}
		values += s.Count
	}
	return values, nil
}

func (p *port) fits(s wire.Section) error {
	if s.Count < 0 || s.Count > len(s.Data)/p.codec.MinSize() || p.client.IsSnapshot() && s.Count != 1 {
		return fmt.Errorf("topic %v: %d bytes cannot hold %d values", p.client.Key, len(s.Data), s.Count)
	}
	return nil
}

// each calls use with the sections of a server's batch that this side reads, until one fails.
func (ps ports) each(d *peer.Delivery, use func(*port, wire.Section) error) (err error) {
	for s := range d.Body.Sections {
		if s.Topic >= len(d.Topics) {
			err = fmt.Errorf("there is topic number %d, but there are only %d", s.Topic, len(d.Topics))
		} else if ours := d.Topics[s.Topic]; ours >= 0 {
			if err = ps[ours].fits(s); err == nil {
				err = use(ps[ours], s)
			}
		}
		if err != nil {
			return fmt.Errorf("remote: in batch %d from the server, %w", d.Seq, err)
		}
	}
	return nil
}

// read declares that a stage of the server's reads the topics.
func (ps ports) read(s *core.Stage) {
	for _, p := range ps {
		p.from = p.server.ReadIn(s)
	}
}

// forget has the next tick carry every snapshot, as it must after a restore.
func (ps ports) forget() {
	for _, p := range ps {
		p.sent = 0
	}
}

// fill writes a Tick's events, and the snapshots that the readers lack.
func (ps ports) fill(d *host.Draft) (err error) {
	for i, p := range ps {
		switch v := p.values(p.from.Batch(d.Frame)); {
		case p.client.IsSnapshot():
			err = p.fillSnapshot(d, i, v)
		case p.envelope == private:
			err = p.address(d, i, v)
		default:
			d.Batch, err = p.appendSection(d.Batch, i, v, d.Frame)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *port) fillSnapshot(d *host.Draft, index int, latest values) (err error) {
	lacks := func(v values) bool { return v.count > 0 && (p.sent != v.frame+1 || d.Resync) }
	if !lacks(latest) {
		return nil
	}
	previous, _ := p.from.(*core.View).Pair()
	if earlier := p.values(previous, 1); p.pairs && earlier != latest && lacks(earlier) {
		if d.Batch, err = p.appendSection(d.Batch, index, earlier, d.Frame); err != nil {
			return err
		}
	}
	p.sent = latest.frame + 1
	d.Batch, err = p.appendSection(d.Batch, index, latest, d.Frame)
	return err
}

// address adds each of a private topic's events to its client's batch.
func (p *port) address(d *host.Draft, index int, v values) error {
	for i := range uintptr(v.count) {
		value := unsafe.Add(v.first, i*p.stride)
		err := d.Address(*(*string)(value), index, func(batch []byte) ([]byte, error) {
			return p.codec.Append(batch, unsafe.Add(value, p.offset), 1)
		})
		if err != nil {
			return fmt.Errorf("remote: topic %v: %w", p.client.Key, err)
		}
	}
	return nil
}

// rehearse decodes a counted body and discards it, so that a peer cannot make
// deliver fail half-way through a frame. One goroutine at a time may call it.
func (ps ports) rehearse(body wire.Body) (err error) {
	const scratchBytes = 16 << 10 // stays in the cache, whatever the batch
	for s := range body.Sections {
		p := ps[s.Topic]
		if !p.scratch.IsValid() {
			room := max(scratchBytes/max(int(p.codec.Type().Size()), 1), 1)
			p.scratch = reflect.MakeSlice(reflect.SliceOf(p.codec.Type()), room, room)
		}
		large := len(s.Data) > scratchBytes
		for left := s.Count; left > 0 && err == nil; left -= p.scratch.Len() {
			s.Data, err = p.codec.Decode(p.scratch.UnsafePointer(), min(left, p.scratch.Len()), s.Data)
		}
		if large {
			p.scratch.Clear() // or it would keep their strings alive
		}
		if err = p.decoded(s.Data, err); err != nil {
			return err
		}
	}
	return nil
}

// decoded judges the end of a section.
func (p *port) decoded(rest []byte, err error) error {
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left over", len(rest))
	}
	if err != nil {
		return fmt.Errorf("the values of topic %v are damaged: %w", p.client.Key, err)
	}
	return nil
}

// deliver puts a counted section into the topic. A sender signs it.
func (p *port) deliver(s wire.Section, frame uint64, sender string) (err error) {
	if s.Count == 0 {
		return nil
	}
	first := unsafe.Add(p.to.Feed(frame-min(s.Age, frame), s.Count), p.stamp)
	if sender == "" || p.envelope != signed {
		return p.decoded(p.codec.Decode(first, s.Count, s.Data))
	}
	for i := uintptr(0); i < uintptr(s.Count) && err == nil; i++ {
		value := unsafe.Add(first, i*p.stride)
		*(*string)(value) = sender
		s.Data, err = p.codec.Decode(unsafe.Add(value, p.offset), 1, s.Data)
	}
	return p.decoded(s.Data, err)
}
