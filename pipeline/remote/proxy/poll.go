package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/framerail/framerail/stage"
)

// PollFailure is the event that stands for a reading that could not be had.
type PollFailure struct {
	Poll   string // the stage's name
	Reason string
}

const (
	pollTimeout = 10 * time.Second
	maxReading  = 1 << 20
)

// Poll returns an async stage that gets a URL at the start and then at intervals of
// simulated time, and emits its JSON as a T. A slow answer never holds up a frame.
// A failure is logged and emitted, without the URL, which may hold a token.
func Poll[T any](address string, interval time.Duration, topic ...stage.Topic) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.Apply(stage.Async(stage.Drop), stage.Stateless()) // a restore only brings the next poll forward
		if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			s.Fail(errors.New("proxy: the address to poll must start with http:// or https://"))
		}
		if interval <= 0 {
			s.Fail(fmt.Errorf("proxy: the interval between polls is %v, but must be positive", interval))
		}
		readings, failures := stage.Write[T](s, topic...), stage.Write[PollFailure](s)
		// A transport of its own, so that its connections end with the stage.
		client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment}, Timeout: pollTimeout}
		s.Cleanup(func() error { client.CloseIdleConnections(); return nil })
		name, log, due := s.Name(), s.Logger(), time.Duration(0)
		return func(f *stage.Frame) error {
			if f.Time < due && f.Time >= due-interval {
				return nil
			}
			due = f.Time + interval
			if reading, err := get[T](f.Context(), client, address); err == nil {
				readings.Emit(reading)
			} else if f.Context().Err() == nil {
				log.Warn("the poll failed", "error", err)
				failures.Emit(PollFailure{name, err.Error()})
			}
			return nil
		}
	})
}

func get[T any](ctx context.Context, client *http.Client, address string) (reading T, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return reading, errors.Unwrap(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return reading, errors.Unwrap(err) // the wrapper quotes the URL
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reading, fmt.Errorf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if err := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxReading)).Decode(&reading); err != nil {
		return reading, fmt.Errorf("the answer is not a %T in JSON of 1 MiB at most: %w", reading, err)
	}
	return reading, nil
}
