//go:build !race

package web_test

import (
	"github.com/framerail/framerail/internal/browsertest"
	"github.com/framerail/framerail/internal/web"
)

// eavesdrop notes the loudest sample that the page hands to its audio thread.
const eavesdrop = `{
	const post = MessagePort.prototype.postMessage;
	window.loudest = 0;
	MessagePort.prototype.postMessage = function (message, ...rest) {
		if (message instanceof Float32Array) loudest = Math.max(loudest, ...message);
		return post.call(this, message, ...rest);
	};
}`

func checkSound(b browser) {
	b.Send("Page.addScriptToEvaluateOnNewDocument", params{"source": eavesdrop})
	b.Navigate(serve(b, web.Program{Package: "./testdata/hum"}))
	b.Shows("#console", "a second has passed")
	if loudest := browsertest.Eval[float64](b, "loudest"); loudest != 0 {
		b.Errorf("the browser took sound of %v before any click, so this shows nothing", loudest)
	}
	b.ClickAt(b.Locate("[400, 400]"))
	b.Until("loudest > 0.3")
	interrupt(b)
}
