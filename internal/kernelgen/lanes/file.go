package lanes

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A File is all the kernels of one Go package.
type File struct {
	pkg     string
	kernels []*Kernel
}

// NewFile starts the kernels of the package with the given name.
func NewFile(pkg string) *File { return &File{pkg: pkg} }

// Kernel starts a function. Its comment is its name followed by doc.
func (f *File) Kernel(name, doc string) *Kernel {
	k := &Kernel{name: name, doc: doc, constants: map[[2]uint32]*value{}}
	f.kernels = append(f.kernels, k)
	return k
}

// MustWrite writes the generated files to the package's folder, or ends the program.
func (f *File) MustWrite(dir string) {
	files, err := f.generate()
	if err != nil {
		log.Fatalf("lanes: package %s: %v", f.pkg, err)
	}
	if isChecked(dir, files[assemblyFile]) {
		files[dispatchFile] = bytes.ReplaceAll(files[dispatchFile], []byte("simd.Active()"), []byte("simd.Widest()"))
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns each file by name.
func (f *File) generate() (files map[string][]byte, err error) {
	portable, other := &goWriter{helpers: map[string]bool{}}, &goWriter{}
	sources := map[string]*goWriter{"kernels_gen.go": portable, "kernels_gen_other.go": other}
	for _, k := range f.kernels {
		k.entry, k.body = nil, prune(slices.Concat(k.entry, k.body), map[*value]bool{})
		head, params, arguments := k.signatures()
		portable.line("func %sGo(%s) {", k.name, params)
		portable.nodes(k.body)
		portable.line("}\n")
		other.line("%s\n%sGo(%s)\n}\n", head, k.name, arguments)
	}
	files = map[string][]byte{}
	var notThese []string
	for _, arch := range architectures {
		notThese = append(notThese, "!"+arch.name)
		sources["kernels_gen_"+arch.name+".go"] = f.dispatch(arch)
		if files["kernels_gen_"+arch.name+".s"], err = f.assemble(arch); err != nil {
			return nil, err
		}
	}
	other.constraint = "//go:build " + strings.Join(notThese, " && ")
	for name, g := range sources {
		if files[name], err = g.source(f.pkg); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return files, nil
}

// dispatch writes the functions that choose among an architecture's forms.
func (f *File) dispatch(arch architecture) *goWriter {
	g := &goWriter{}
	for _, k := range f.kernels {
		head, params, arguments := k.signatures()
		g.line("%s\nswitch simd.Active() {", head)
		for _, form := range arch.forms {
			g.line("case simd.%s:\n%s%[1]s(%[3]s)", form.name, k.name, arguments)
		}
		g.line("default:\n%sGo(%s)\n}\n}\n", k.name, arguments)
		for _, form := range arch.forms {
			g.line("//go:noescape\nfunc %s%s(%s)\n", k.name, form.name, params)
		}
	}
	return g
}

func (f *File) assemble(arch architecture) ([]byte, error) {
	out, pool := arch.newAssembler(), &constantPool{width: arch.forms[len(arch.forms)-1].width}
	for _, k := range f.kernels {
		for _, form := range arch.forms {
			l := lower(k.body, form, pool)
			out.begin(k, form)
			allocate(l, out)
			out.end(l.frameSize)
		}
	}
	return out.file(pool)
}

// signatures gives the opening of the function that callers see, the parameters of each form, and the arguments
// from one to the other.
func (k *Kernel) signatures() (head, inner, arguments string) {
	var public string
	for _, p := range k.params {
		public += p.name + " " + p.goType + ", "
		inner += p.name + " " + p.asmType + ", "
		switch {
		case strings.HasPrefix(p.goType, "[]"):
			arguments += "(*byte)(unsafe.Pointer(unsafe.SliceData(" + p.name + "))), "
		case p.asmType == "*byte":
			arguments += "(*byte)(unsafe.Pointer(" + p.name + ")), "
		default:
			arguments += p.name + ", "
		}
	}
	head = fmt.Sprintf("// %s %s\nfunc %[1]s(%[3]s) {", k.name, strings.ReplaceAll(k.doc, "\n", "\n// "), public)
	return head, strings.TrimSuffix(inner, ", "), arguments
}
