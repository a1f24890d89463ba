package clock

import (
	"os"
	"sync"
)

// Linux keeps time by the counter only if it is steady, and alike on every CPU.
var hasCounter = sync.OnceValue(func() bool {
	source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return string(source) == "tsc\n"
})

func cycles() int64
