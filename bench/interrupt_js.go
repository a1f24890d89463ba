package bench

import (
	"context"
	"syscall/js"
)

// Interrupted returns a context that an "interrupt" event on the page's window
// cancels. The Stop button of the page that 'framerail web' makes sends one.
func Interrupted(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	if page := js.Global(); page.Get("addEventListener").Truthy() { // Node.js has no page
		listener := js.FuncOf(func(js.Value, []js.Value) any {
			cancel()
			return nil
		})
		page.Call("addEventListener", "interrupt", listener)
		context.AfterFunc(ctx, func() {
			page.Call("removeEventListener", "interrupt", listener)
			listener.Release()
		})
	}
	return ctx, cancel
}
