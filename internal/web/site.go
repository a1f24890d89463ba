// Package web builds a program for the browser, with the page that runs it.
package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/framerail/framerail/internal/output"
)

var (
	//go:embed page/index.html
	pageSource string
	//go:embed page/files.js
	filesScript []byte
	//go:embed page/main.js
	mainScript []byte

	// fzstd 0.1.1 unpacks the program, since Chromium's DecompressionStream has only gzip, which is a fifth larger.
	//go:embed page/fzstd/fzstd.min.js
	unpacker []byte
	//go:embed page/fzstd/LICENSE
	unpackerLicense []byte
)

const (
	// The page unpacks the program itself, so it downloads compressed from any host. A host
	// might take a name that ends in .zst as its cue to have the browser unpack it first.
	programFile = "program.wasm.packed"
	// fzstd cannot reach back further than twice this.
	window = 16 << 20
)

// Program says what to build, and how the page runs it.
type Program struct {
	Package string   // a main package, as the go command takes it
	Tags    string   // build tags, with commas between them
	Args    []string // its command line
	Files   []string // files and folders below the current one, which it can open by the same paths
}

// Site is the files of a page, by their paths with slashes.
type Site map[string][]byte

// settings is what main.js reads from the page.
type settings struct {
	Name     string   `json:"name"`
	Args     []string `json:"args"`
	Query    bool     `json:"query"` // the address may add flags
	Program  string   `json:"program"`
	Size     int      `json:"size"`
	Unpacked int      `json:"unpacked"`
	Files    []string `json:"files"`
}

// Build compiles the program, and returns the site to publish.
func (p Program) Build(ctx context.Context) (Site, error) {
	dir, err := os.MkdirTemp("", "framerail-web")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	return (&builder{Program: p, dir: dir}).build(ctx)
}

// builder builds a Program again and again, in a folder where the go command finds its last result.
type builder struct {
	Program
	dir     string
	serving bool
	name    string
	glue    []byte

	sum      [sha256.Size]byte
	packed   []byte
	unpacked int
}

func (b *builder) build(ctx context.Context) (Site, error) {
	site, s := Site{}, settings{Args: b.Args, Query: b.serving}
	var err error
	if s.Files, err = site.addFiles(b.Files); err != nil {
		return nil, err
	}
	if b.glue == nil {
		err = b.look(ctx)
	}
	if err == nil {
		err = b.compile(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.Name = b.name
	// The query keeps a cache from pairing a new page with an old program.
	s.Program, s.Size, s.Unpacked = fmt.Sprintf("%s?%x", programFile, b.sum[:6]), len(b.packed), b.unpacked
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = template.Must(template.New("").Parse(pageSource)).Execute(&page, map[string]any{
		"Name": s.Name, "Settings": string(encoded), "Version": fmt.Sprintf("%x", b.sum[:6]),
	})
	site["index.html"], site[programFile] = page.Bytes(), b.packed
	site["framerail.js"] = slices.Concat(b.glue, []byte("/* fzstd\n"), unpackerLicense, []byte("*/\n"), unpacker, []byte(";\n"), filesScript, mainScript)
	return site, err
}

// look finds what does not change from one build to the next.
func (b *builder) look(ctx context.Context) error {
	listed, err := goCommand(ctx, "list", "-tags="+b.Tags, "-f={{.Name}} {{.Dir}}", "--", b.Package)
	if err != nil {
		return err
	}
	dir, isMain := strings.CutPrefix(listed, "main ")
	if !isMain || strings.Contains(dir, "\n") {
		return fmt.Errorf("%s is not one main package; name the folder with the program's main function", b.Package)
	}
	b.name, _, _ = strings.Cut(filepath.Base(dir), "@")
	// The glue must be that of the toolchain that the module chose.
	root, err := goCommand(ctx, "env", "GOROOT")
	if err == nil {
		b.glue, err = os.ReadFile(filepath.Join(root, "lib", "wasm", "wasm_exec.js"))
	}
	return err
}

func (b *builder) compile(ctx context.Context) error {
	file := filepath.Join(b.dir, "program.wasm")
	if _, err := goCommand(ctx, "build", "-tags="+b.Tags, "-trimpath", "-ldflags=-s -w", "-o", file, "--", b.Package); err != nil {
		return err
	}
	wasm, err := os.ReadFile(file)
	if sum := sha256.Sum256(wasm); err == nil && sum != b.sum {
		level := zstd.SpeedBestCompression
		if b.serving {
			level = zstd.SpeedFastest
		}
		packer, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1)) // these are valid
		b.sum, b.packed, b.unpacked = sum, packer.EncodeAll(wasm, nil), len(wasm)
	}
	return err
}

func goCommand(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	out, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return "", fmt.Errorf("go %s for js/wasm failed:\n%s", args[0], bytes.TrimSpace(failure.Stderr))
	}
	return strings.TrimSpace(string(out)), err
}

// addFiles adds the files at or below each path, but for hidden ones, and returns their names.
func (s Site) addFiles(paths []string) (names []string, err error) {
	here := os.DirFS(".")
	for _, root := range paths {
		if !filepath.IsLocal(root) {
			return nil, fmt.Errorf("%s is not below the current folder, so the program could not open it by that path", root)
		}
		root = path.Clean(filepath.ToSlash(root))
		err := fs.WalkDir(here, root, func(name string, entry fs.DirEntry, err error) error {
			switch hidden := name != root && strings.HasPrefix(path.Base(name), "."); {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return fs.SkipDir
			case hidden || entry.IsDir() || s["files/"+name] != nil:
				return nil
			}
			names = append(names, name)
			s["files/"+name], err = fs.ReadFile(here, name)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// Size returns how many bytes a visitor downloads.
func (s Site) Size() (size int) {
	for _, data := range s {
		size += len(data)
	}
	return size
}

// CheckFolder refuses a folder in which Write would replace a page that is not one of its own.
func CheckFolder(dir string) error {
	page := filepath.Join(dir, "index.html")
	old, err := os.ReadFile(page)
	if errors.Is(err, fs.ErrNotExist) || bytes.Contains(old, []byte(`<meta name="generator" content="framerail web">`)) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("%s is some other page, and would be replaced; name another folder", page)
}

// Write puts the site in dir. It leaves alone any other file there.
func (s Site) Write(dir string) error {
	for name, data := range s {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		err := output.Replace(file, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
