// Package cluster is `framerail up`: it reads a cluster file, and keeps its processes running.
package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
)

const (
	maxFileSize  = 1 << 20
	maxProcesses = 1024
)

// File is a cluster file. Its paths are relative to its own folder.
type File struct {
	Name         string         `toml:"name"`
	Rate         float64        `toml:"rate"`
	Seed         uint64         `toml:"seed"`
	Frames       uint64         `toml:"frames"`
	ReadyTimeout duration       `toml:"ready_timeout"`
	StopTimeout  duration       `toml:"stop_timeout"`
	Broker       broker         `toml:"broker"`
	Settings     map[string]any `toml:"settings"`
	Processes    []process      `toml:"process"`
	Program

	folder string
}

// Program says what to run. A process's own replaces the file's.
type Program struct {
	Command   []string `toml:"command"`
	GoPackage string   `toml:"go_package"`
}

type broker struct {
	URL       string `toml:"url"`
	Listen    string `toml:"listen"`
	WebSocket string `toml:"websocket"`
	Leaves    string `toml:"leaves"`
	Upstream  string `toml:"upstream"`
	Key       string `toml:"key"`
	TLSCert   string `toml:"tls_cert"`
	TLSKey    string `toml:"tls_key"`
	TLSCA     string `toml:"tls_ca"`

	Withdrawn []string `toml:"withdrawn"`
}

type process struct {
	Type        string         `toml:"type"`
	Name        string         `toml:"name"`
	Role        string         `toml:"role"`
	Count       *int           `toml:"count"`
	Restarts    *int           `toml:"restarts"`
	Credentials string         `toml:"credentials"`
	Settings    map[string]any `toml:"settings"`
	Program

	login    string
	settings json.RawMessage
}

// duration is a struct, so that a bare number is not taken for nanoseconds.
type duration struct{ time.Duration }

func (d *duration) UnmarshalText(value []byte) (err error) {
	d.Duration, err = time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(string(value)), "")))
	if err != nil || d.Duration <= 0 {
		return fmt.Errorf(`a timeout is %.40q, but must be a time with its unit, such as "30s"`, value)
	}
	return nil
}

// Load reads and checks a cluster file. A process with a count becomes that many.
func Load(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return Read(path, folder, in)
}

// Read is Load for a file that is open. Its paths are relative to folder.
func Read(name, folder string, in io.Reader) (*File, error) {
	source, err := io.ReadAll(io.LimitReader(text.Reader(in), maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	} else if len(source) > maxFileSize {
		return nil, fmt.Errorf("%s is over 1 MiB, so it is not a cluster file", name)
	}
	f := &File{Name: "game", Rate: 60, ReadyTimeout: duration{30 * time.Second}, StopTimeout: duration{5 * time.Second}, folder: folder}
	if err := toml.NewDecoder(bytes.NewReader(source)).DisallowUnknownFields().Decode(f); err != nil {
		return nil, explain(name, source, err)
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

func (f *File) check() error {
	if !(f.Rate >= pipeline.MinRate && f.Rate <= pipeline.MaxRate) {
		return fmt.Errorf("rate is %v, but must be from %v to %v frames a second", f.Rate, pipeline.MinRate, pipeline.MaxRate)
	}
	if _, _, err := remote.Permissions(f.Name + ".role.id"); err != nil || strings.Contains(f.Name, ".") {
		return fmt.Errorf("name is %.80q, but must be 1 to 64 ASCII letters, digits, hyphens and underscores", f.Name)
	}
	if b := f.Broker; len(f.Processes) == 0 && b.Listen+b.Upstream == "" {
		return errors.New("it starts nothing; add a [[process]], or give the [broker] an address to listen on")
	}
	if address, err := netip.ParseAddrPort(f.Broker.Listen); err == nil && address.Addr().IsUnspecified() && f.Broker.URL == "" && len(f.Processes) > 0 {
		return fmt.Errorf(`the broker listens on every address, so its processes need a url with the name in its certificate, such as "tls://game.example.com:%d"`, address.Port())
	}
	for _, name := range f.Broker.Withdrawn {
		if _, _, err := remote.Permissions(name); err != nil || !strings.Contains(name, ".") || !f.Broker.starts() {
			return fmt.Errorf(`withdrawn has %.200q, but takes whole names such as "%s.players.alice", for a broker that this file starts`, name, f.Name)
		}
	}
	var all []process
	for i, p := range f.Processes {
		copies, err := f.expand(p)
		if err != nil {
			return fmt.Errorf("[[process]] number %d: %w", i+1, err)
		}
		for _, p := range copies {
			if slices.ContainsFunc(all, func(other process) bool { return other.login == p.login }) {
				return fmt.Errorf("two processes are %q; a file has one server at most, and each other process needs a name of its own", p.login)
			}
			if all = append(all, p); len(all) > maxProcesses {
				return fmt.Errorf("it has more than %d processes", maxProcesses)
			}
		}
	}
	f.Processes = all
	return nil
}

func (f *File) expand(p process) (copies []process, err error) {
	p.Type = strings.ToLower(strings.TrimSpace(p.Type))
	if len(p.Command) == 0 && p.GoPackage == "" {
		p.Program = f.Program
	}
	count := *cmp.Or(p.Count, new(1))
	p.Restarts = cmp.Or(p.Restarts, new(5))
	switch {
	case !slices.Contains([]string{"server", "unit", "client"}, p.Type):
		return nil, fmt.Errorf(`type is %.40q, but must be "server", "unit" or "client"`, p.Type)
	case (p.Type == "client") != (p.Role != ""):
		return nil, errors.New("a client needs a role, and no other type has one")
	case p.Role == "units":
		return nil, errors.New(`the role "units" is kept for units; choose another, or make its type "unit"`)
	case p.Name == "" && p.Type != "server":
		return nil, errors.New("it needs a name")
	case len(p.Command) == 0 && p.GoPackage == "":
		return nil, errors.New("it needs a command or a go_package, of its own or at the top of the file")
	case len(p.Command) > 0 && p.GoPackage != "":
		return nil, errors.New("it has both a command and a go_package; choose one")
	case count < 0 || count > maxProcesses || *p.Restarts < 0:
		return nil, fmt.Errorf("count must be from 0 to %d, and restarts 0 or more", maxProcesses)
	}
	settings := map[string]any{}
	maps.Copy(settings, f.Settings)
	maps.Copy(settings, p.Settings)
	if p.settings, err = json.Marshal(settings); err != nil {
		return nil, fmt.Errorf("its settings cannot be passed on: %w", err)
	}
	p.Name = cmp.Or(p.Name, "server")
	for i := range count {
		one := p
		if p.Count != nil {
			one.Name = fmt.Sprint(p.Name, "-", i+1)
		}
		one.login = f.Name + "." + cmp.Or(p.Role, "units") + "." + one.Name
		if _, _, err := remote.Permissions(one.login); err != nil {
			return nil, err
		}
		if p.Type == "server" {
			one.login = f.Name
		}
		copies = append(copies, one)
	}
	return copies, nil
}

// path resolves one of the file's paths, and leaves "" alone.
func (f *File) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.folder, name)
}

// Describe writes what the file would start.
func (f *File) Describe(w io.Writer) error {
	page := text.NewPage(w)
	page.Line("%s at %s Hz, seed %d, frames %d", f.Name, text.Rate(f.Rate), f.Seed, f.Frames)
	if f.Broker.starts() {
		page.Line("starts a broker at %s", text.Plain(cmp.Or(f.Broker.Listen, ":0")))
	}
	var rows [][]string
	for _, p := range f.Processes {
		program := cmp.Or(strings.Join(p.Command, " "), "go build "+p.GoPackage)
		rows = append(rows, []string{p.login, p.Type, text.Plain(program), fmt.Sprint(*p.Restarts), text.Plain(string(p.settings))})
	}
	page.Table([]string{"process", "type", "program", "restarts", "settings"}, [][][]string{rows}, "type", "program", "settings")
	return page.Flush()
}

// starts reports whether the launcher runs the broker. A URL alone names someone else's.
func (b broker) starts() bool { return b.URL == "" || b.Listen+b.WebSocket+b.Leaves+b.Upstream != "" }
