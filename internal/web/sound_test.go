//go:build !race

package web_test

import (
	"github.com/chromedp/chromedp"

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
	b.send("Page.addScriptToEvaluateOnNewDocument", params{"source": eavesdrop})
	b.navigate(serve(b, web.Program{Package: "./testdata/hum"}))
	b.shows("a second has passed")
	if loudest := eval[float64](b, "loudest"); loudest != 0 {
		b.Errorf("the browser took sound of %v before any click, so this shows nothing", loudest)
	}
	b.do(chromedp.MouseClickXY(400, 400))
	b.until("loudest > 0.3")
	b.stop()
}
