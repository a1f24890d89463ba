package timer_test

import (
	"fmt"
	"time"

	"github.com/framerail/framerail/eventbus/timer"
)

func ExampleWheel() {
	wheel := timer.NewWheel[string](time.Second / 60)
	wheel.Every(400*time.Millisecond, "regenerate")
	fuse := wheel.After(time.Minute, "explode")
	fuse.Reset(500 * time.Millisecond)

	wheel.Advance(time.Second, func(due time.Duration, event string) {
		fmt.Println(due, event)
	})
	// Output:
	// 400ms regenerate
	// 500ms explode
	// 800ms regenerate
}

func ExampleScheduler() {
	scheduler := timer.NewScheduler()
	defer scheduler.Close()

	polls, done := 0, make(chan struct{})
	scheduler.Every(250*time.Microsecond, func(self timer.Timer) {
		if polls++; polls == 8 {
			self.Stop()
			close(done)
		}
	})
	<-done
	fmt.Println(polls)
	// Output: 8
}
