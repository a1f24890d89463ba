//go:build unix

package js_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/pipeline/remote/js"
	"github.com/framerail/framerail/stage"
)

type (
	Number struct{ N uint64 }
	Sample struct {
		Flag    bool
		Small   int8
		Numbers [3]float64
		Phase   complex128
		Bytes   []byte
		Nothing []int16
		Names   map[string]*Number
		Pairs   map[[1]bool]uint32
		Empty   struct{}
		When    time.Time
		Address netip.Addr
		Text    string
	}
)

var sample = Sample{
	true, -5, [3]float64{0.1, math.NaN(), math.Inf(-1)}, 1 - 2i, []byte{0, 255, 7}, nil, map[string]*Number{"a": {1}, "__proto__": nil},
	map[[1]bool]uint32{{true}: 1 << 31}, struct{}{}, time.Date(2020, 2, 3, 4, 5, 6, 700, time.FixedZone("", -5400)),
	netip.MustParseAddr("127.0.0.1"), "\ufeff" + strings.Repeat(`<é "x">`, 30),
}

type game struct {
	*pipeline.Pipeline
	server   *remote.Server
	statuses *rig.Seen[remote.Status]
}

// newGame counts frames, and answers each string in private. The role "web" has JSON, and "plain" has not.
func newGame(t *testing.T, config remote.Config) *game {
	p := rig.Pipeline(t, pipeline.Config{})
	g := &game{p, rig.Server(p, config), rig.Watch[remote.Status](p, "statuses")}
	for _, name := range []string{"web", "plain"} {
		g.server.Admit(remote.Role{
			Name: name, JSON: name == "web", Up: []remote.Topic{remote.Signed[string]()},
			Down: []remote.Topic{remote.Events[Number](), remote.Snapshots[Sample](), remote.Private[string]("reply")},
		})
	}
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		in, numbers := stage.Read[remote.From[string]](s), stage.Write[Number](s)
		samples, replies := stage.Publish[Sample](s), stage.Write[remote.To[string]](s, "reply")
		return func(f *stage.Frame) error {
			if numbers.Emit(Number{f.Number}); f.Number == 0 {
				*samples.Next() = sample
			}
			for _, said := range in.Events() {
				replies.Emit(remote.To[string]{Client: said.Client, Event: "heard " + said.Event})
			}
			return nil
		}
	}))
	rig.Start(t, p)
	return g
}

// browser is a page in Chromium that runs the scripts that it is sent.
type browser struct {
	scripts, results chan string
	files            string
}

func startBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip(err)
	}
	b, mux := &browser{make(chan string), make(chan string, 1), t.TempDir()}, http.NewServeMux()
	mux.Handle("/framerail.js", js.Handler())
	mux.Handle("/", http.FileServer(http.Dir("testdata")))
	mux.Handle("/main.wasm", http.FileServer(http.Dir(b.files)))
	mux.Handle("/wasm_exec.js", http.FileServer(http.Dir(filepath.Join(goTool(t, nil, "env", "GOROOT"), "lib", "wasm"))))
	mux.HandleFunc("/next", func(w http.ResponseWriter, r *http.Request) {
		if result, _ := io.ReadAll(r.Body); len(result) > 0 {
			b.results <- string(result)
		}
		select {
		case script := <-b.scripts:
			fmt.Fprint(w, script)
		case <-r.Context().Done():
		}
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	chromium := exec.CommandContext(t.Context(), path, "--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
		"--disable-background-networking", "--disable-crash-reporter", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+t.TempDir(), site.URL+"/page.html")
	if os.Geteuid() == 0 { // or it will not start
		chromium.Args = append(chromium.Args, "--no-sandbox")
	}
	chromium.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	chromium.Cancel = func() error { return syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL) }
	if err := chromium.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = chromium.Wait() })
	return b
}

func goTool(t *testing.T, env []string, args ...string) string {
	tool := exec.Command("go", args...)
	tool.Env = append(os.Environ(), env...)
	out, err := tool.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// want runs a script while the game's frames go on, and requires that its result starts so.
func (b *browser) want(t *testing.T, g *game, want, script string, args ...any) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	select {
	case b.scripts <- fmt.Sprintf(script, args...):
	case <-ctx.Done():
		t.Fatal("the page has stopped")
	}
	rig.Until(t, script, func() bool { time.Sleep(4 * time.Millisecond); return len(b.results) > 0 }, g.Pipeline)
	if got := <-b.results; !strings.HasPrefix(got, want) {
		t.Fatalf("got %.1000s\nwant %s", got, want)
	}
}

func login(url, name string) string {
	return fmt.Sprintf("{url: %q, name: %q, password: %q}", strings.Replace(url, "nats:", "ws:", 1), name, rig.At("", name).Password.Reveal())
}

const counting = `a.all("Number").every((n, i, all) => n.N === all[0].N + i)`

var sockets = remote.BrokerConfig{WebSocket: ":0"}

func TestInABrowser(t *testing.T) {
	b := startBrowser(t)
	for name, check := range map[string]func(*testing.T, *browser){
		"both forms give the same values": checkValues, "losses are repaired": checkRepairs, "refusals": checkRefusals,
		"sessions end and begin": checkSessions, "a slow link": checkLag, "a Go program": checkWasm,
	} {
		if !t.Run(name, func(t *testing.T) { check(t, b) }) {
			return
		}
	}
}

func checkValues(t *testing.T, b *browser) {
	g := newGame(t, remote.Config{Broker: sockets})
	url := g.server.Broker().WebSocketURL()
	b.want(t, g, `[true,"2020-02-03T04:05:06.0000007-01:30",["heard <é>"],["heard <é>"]]`, `
		const both = [await enter(%s), await enter(%s)];
		both.forEach((c) => c.client.send({ string: ["<é>"] }));
		await until(() => both.every((c) => c.all("Sample")[0] && c.events["string/reply"]));
		await Promise.all(both.map((c) => c.client.leave()));
		const [json, binary] = both.map((c) => JSON.stringify(c.all("Sample")[0]));
		return [json === binary || [json, binary], both[1].all("Sample")[0].When, ...both.map((c) => c.events["string/reply"])]`,
		login(url, "game.web.a"), login(url, "game.plain.a"))
	rig.Await(t, g.statuses, "plain.a", remote.Left, g.Pipeline)
}

// The broker drops a twentieth of the messages, and takes none over 300 bytes. The link is cut too.
func checkRepairs(t *testing.T, b *browser) {
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, MaxPayload: 300,
		Websocket: server.WebsocketOpts{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoTLS: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	t.Cleanup(broker.Shutdown)
	rig.Until(t, "the broker", func() bool { return broker.ReadyForConnections(time.Millisecond) })
	g := newGame(t, remote.Config{Endpoint: rig.At(broker.ClientURL(), "game")})
	link := rig.NewLink(t, broker.WebsocketURL())
	b.want(t, g, "null", `window.a = await enter(%s)`, login(link.URL(), "game.web.a"))
	lossy := []string{"framerail.game.up.web.a", "framerail.game.to.web.a", "framerail.game.tick.web"}
	for _, subject := range lossy {
		if err := broker.GlobalAccount().AddWeightedMappings(subject, server.NewMapDest(subject, 95)); err != nil {
			t.Fatal(err)
		}
	}
	b.want(t, g, "null", `for (let i = 0; i < 20; i++) a.client.send({ string: ["x".repeat(i %% 5 ? 0 : 3000) + i] })`)
	link.Cut()
	b.want(t, g, `[true,true,["joined"]]`, `
		await until(() => a.events["string/reply"]?.length >= 20 && a.all("Number").length > 100);
		return [a.events["string/reply"].every((text, i) => text === "heard " + "x".repeat(i %% 5 ? 0 : 3000) + i), `+counting+`, a.changes()]`)
	for _, subject := range lossy {
		broker.GlobalAccount().RemoveMapping(subject)
	}
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	b.want(t, g, fmt.Sprintf(`["left",%d]`, g.Stats().Frames-1), `await a.client.closed; return [a.changes().at(-1), a.all("Number").at(-1).N]`)
}

func checkRefusals(t *testing.T, b *browser) {
	config := sockets
	config.Login = func(_, token string) (time.Time, error) {
		if token != "good" {
			return time.Time{}, errors.New("no such token")
		}
		return time.Time{}, nil
	}
	g := newGame(t, remote.Config{Broker: config})
	url := g.server.Broker().WebSocketURL()
	b.want(t, g, "refused", `await enter({url: %q, name: "game.web.a", password: "bad"})`, url)
	b.want(t, g, "no server", `await enter({url: %q, name: "chess.web.a", password: "good", patienceMs: 100})`, url)
	b.want(t, g, "undefined: TypeError", `await enter({url: %q, name: "game.web.a b"})`, url)
	b.want(t, g, `["RangeError",true]`, `
		window.a = await enter({url: %q, name: "game.web.a", password: async () => "good"});
		a.client.send({ string: [7] });
		await until(() => a.changes().includes("refused"));
		try { a.client.send({ string: ["x".repeat(70000)] }) } catch (error) { return [error.name, a.statuses.some((s) => /want a string/.test(s.detail))] }`, url)
	b.want(t, g, "refused", `const first = a; window.a = await enter(%s); await first.client.closed`, login(url, "game.web.a"))
	g.server.Broker().Withdraw("game.web.a")
	b.want(t, g, "refused", `await a.client.closed`)
}

func checkSessions(t *testing.T, b *browser) {
	g := newGame(t, remote.Config{Broker: sockets, Timeout: 2 * time.Second})
	link := rig.NewLink(t, g.server.Broker().WebSocketURL())
	b.want(t, g, "null", `window.a = await enter(%s); await until(() => a.all("Sample")[0])`, login(link.URL(), "game.plain.a"))
	link.Frozen.Store(true)
	rig.Steps(t, g.Pipeline, 1500)
	link.Cut()
	link.Frozen.Store(false)
	b.want(t, g, "true", `await until(() => a.all("Sample").length > 1); return a.changes().some((change) => /gap|lost/.test(change))`)
	link.Frozen.Store(true)
	rig.Await(t, g.statuses, "plain.a", remote.Lost, g.Pipeline)
	link.Frozen.Store(false)
	b.want(t, g, `["heard again"]`, `
		await until(() => a.statuses.some((s) => /ended the session/.test(s.detail)) && a.changes().at(-1) === "joined");
		a.client.send({ string: ["again"] });
		await until(() => a.events["string/reply"]);
		await a.client.leave();
		return a.events["string/reply"]`)
}

func checkLag(t *testing.T, b *browser) {
	g := newGame(t, remote.Config{Broker: sockets, Timeout: 3 * time.Second})
	link := rig.NewLink(t, g.server.Broker().WebSocketURL())
	b.want(t, g, "null", `window.a = await enter(%s)`, login(link.URL(), "game.web.a"))
	link.Delay.Store(400 * time.Millisecond)
	b.want(t, g, "null", `await until(() => a.statuses.some((s) => s.change === "late"))`)
	link.Delay.Store(0)
	b.want(t, g, "true", `await until(() => a.statuses.at(-1).change === "caught up"); await a.client.leave(); return `+counting)
}

func checkWasm(t *testing.T, b *browser) {
	if testing.Short() {
		t.Skip("it compiles for another platform")
	}
	wasm := []string{"GOOS=js", "GOARCH=wasm"}
	if slices.ContainsFunc(strings.Fields(goTool(t, wasm, "list", "-deps", "./testdata/wasm")), func(name string) bool { return strings.Contains(name, "nats-server") }) {
		t.Error("it links the NATS server")
	}
	goTool(t, wasm, "build", "-o", filepath.Join(b.files, "main.wasm"), "./testdata/wasm")
	g := newGame(t, remote.Config{Broker: sockets})
	b.want(t, g, `"heard from Go"`, `
		const go = new Go();
		go.argv = ["main", %q, %q];
		await go.run((await WebAssembly.instantiateStreaming(fetch("/main.wasm"), go.importObject)).instance);
		return window.reply`, g.server.Broker().WebSocketURL(), rig.At("", "game.plain.wasm").Password.Reveal())
	rig.Await(t, g.statuses, "plain.wasm", remote.Left, g.Pipeline)
}
