package wire

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// AppendJSON appends the JSON form of a binary batch, which has one section at most for each topic.
func AppendJSON(dst, batch []byte, topics []Topic) ([]byte, error) {
	h, body, err := Parse(batch)
	if err != nil {
		return nil, err
	}
	dst = fmt.Appendf(dst, `{"kind":"batch","stream":%d,"session":%d,"seq":%d,"frame":%d,"events":{`, h.Stream, h.Session, h.Seq, h.Frame)
	separator := ""
	for s := range body.Sections {
		name, _ := json.Marshal(topics[s.Topic].Name) // a string always can be
		dst = fmt.Appendf(dst, "%s%s:[", separator, name)
		for i := range s.Count {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, s.Data, err = topics[s.Topic].Layout.AppendJSON(dst, s.Data); err != nil {
				return nil, fmt.Errorf("topic %s: %w", name, err)
			}
		}
		dst, separator = append(dst, ']'), ","
	}
	return append(dst, "}}"...), nil
}

// FromJSON returns the body of a batch that came as JSON. It leaves out the topics
// that have no layout, and gives up once the body is over limit bytes.
func FromJSON(m *Message, topics []Topic, limit int) (body Body, err error) {
	for _, name := range slices.Sorted(maps.Keys(m.Events)) {
		i := slices.IndexFunc(topics, func(t Topic) bool { return t.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("it may not write the topic %.200q", name)
		} else if topics[i].Layout == nil {
			continue
		}
		body = OpenSection(body, Section{Topic: i, Count: len(m.Events[name])})
		from := len(body)
		for _, event := range m.Events[name] {
			if body, err = topics[i].Layout.AppendFromJSON(body, event); err != nil {
				return nil, fmt.Errorf("topic %s: %w", name, err)
			}
			if len(body) > limit {
				return nil, fmt.Errorf("its events take more than the limit of %d bytes", limit)
			}
		}
		CloseSection(body, from)
	}
	return body, nil
}
