//go:build !linux

package device

import (
	"context"
	"time"
)

// redial has nothing to do here, where oto follows the system's default device by itself.
func (*source) redial(context.Context, time.Duration) {}
