package codec

import (
	"encoding/binary"
	"strings"
	"sync"
	"time"
)

const (
	minTimeSize = 8 + 4 + 4 + 1
	// beforeLocation follows the zone's name in a located time.
	beforeLocation = "\x00"
	maxLocations   = 1024 // that are remembered; the database has about 600
)

// appendTime writes an instant, its zone and, if located, the location that holds the rules for other instants.
func appendTime(dst []byte, t time.Time, located bool) []byte {
	zone, offset := t.Zone()
	if located && t.Location() != time.UTC {
		if zone += beforeLocation; hasRules(t) {
			zone += t.Location().String()
		}
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(t.Unix()))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(t.Nanosecond()))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(offset))
	return appendString(dst, zone)
}

// hasRules is false for a FixedZone, whose name may also be a location's.
func hasRules(t time.Time) bool {
	start, end := t.ZoneBounds()
	return !start.IsZero() || !end.IsZero() || t.Location() == time.Local
}

func (c *cursor) time() time.Time {
	seconds, nanoseconds, offset := int64(c.unsigned(8)), int64(c.unsigned(4)), int(int32(c.unsigned(4)))
	t, text := time.Unix(seconds, nanoseconds), string(c.Text())
	if nanoseconds >= int64(time.Second) {
		c.Fail("a time has %d nanoseconds", nanoseconds)
	}
	zone, name, found := strings.Cut(text, beforeLocation)
	if !c.located || !found {
		return inZone(t, text, offset)
	}
	if location := lookUp(name); location != nil && isIn(t.In(location), zone, offset) {
		return t.In(location)
	}
	return t.In(time.FixedZone(zone, offset))
}

func isIn(t time.Time, zone string, offset int) bool {
	itsZone, itsOffset := t.Zone()
	return itsZone == zone && itsOffset == offset
}

// inZone moves a local time to a zone that is known only by its name and offset.
func inZone(t time.Time, zone string, offset int) time.Time {
	if offset == 0 && zone == "UTC" {
		return t.UTC()
	}
	if isIn(t, zone, offset) {
		return t
	}
	return t.In(time.FixedZone(zone, offset))
}

var locations = struct {
	sync.Mutex
	named map[string]*time.Location
}{named: map[string]*time.Location{}}

// lookUp returns nil for a location that this machine does not know.
func lookUp(name string) *time.Location {
	const longest = 64
	if name == "" || len(name) > longest {
		return nil
	} else if name == time.Local.String() {
		return time.Local
	}
	locations.Lock()
	defer locations.Unlock()
	location, known := locations.named[name]
	if !known {
		if len(locations.named) == maxLocations {
			clear(locations.named)
		}
		location, _ = time.LoadLocation(name)
		locations.named[strings.Clone(name)] = location
	}
	return location
}
