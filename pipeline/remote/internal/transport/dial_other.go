//go:build !js

package transport

import (
	"net"

	"github.com/nats-io/nats.go"
)

// platformDialer returns what the library would dial with.
func platformDialer(o *nats.Options) nats.CustomDialer {
	switch {
	case o.CustomDialer != nil:
		return o.CustomDialer
	case o.Dialer != nil:
		return o.Dialer
	}
	return &net.Dialer{Timeout: o.Timeout}
}
