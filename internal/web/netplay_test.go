//go:build !race

package web_test

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/framerail/framerail/examples/netplay/puck"
	"github.com/framerail/framerail/internal/web"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

// A browser takes the host's certificate by its hash only for WebTransport. So the first
// match can use nothing else, and for the second it is told to trust any, as it would a real one.
func checkNetplay(b browser) {
	page := serve(b, web.Program{Package: "./testdata/guest"})
	playInBrowser(b, page+"?")
	b.Send("Security.setIgnoreCertificateErrors", params{"ignore": true})
	defer b.Send("Security.setIgnoreCertificateErrors", params{"ignore": false})
	playInBrowser(b, page+"?websocket=true&")
}

// playInBrowser hosts a match, which ends when the guest has scored.
func playInBrowser(b browser, page string) {
	listener, err := netplay.Listen(":0", netplay.ListenOptions{})
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	p := pipeline.New(pipeline.Config{})
	defer p.Close()
	p.Add("game", new(puck.Game))
	p.Add("whistle", stage.New(func(s *stage.Setup) stage.Func {
		stage.On(s, func(f *stage.Frame, _ puck.Goal) error { f.Stop(); return nil })
		return nil
	}), stage.Presentation())
	invite := netplay.Host[puck.Stick](p, listener, netplay.HostOptions{Dedicated: true}).Invite()
	ended := make(chan error, 1)
	go func() { ended <- p.Run(b.Context()) }()

	b.Navigate(page + "join=" + url.QueryEscape(invite))
	b.Shows("#console", "it has ended: ")
	p.Stop()
	if err := <-ended; err != nil {
		b.Fatal(err)
	}
	if want := fmt.Sprintf("state %016x, 0 desyncs", p.RunHash()); !strings.Contains(printed(b), want) {
		b.Errorf("the page shows %q, and not %q", printed(b), want)
	}
}
