package simd

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"testing"
)

// A merge can pair one branch's dispatch with another's assembly, which the generator would never do.
func TestOnlyCheckedAssemblyUsesAVX512ByDefault(t *testing.T) {
	repository, enabled := os.DirFS("../.."), 0
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "kernels_gen_amd64.go" {
			return err
		}
		dispatch, err := fs.ReadFile(repository, name)
		if err != nil || !bytes.Contains(dispatch, []byte("simd.Widest()")) {
			return err
		}
		enabled++
		stem := name[:len(name)-len(".go")]
		assembly, err := fs.ReadFile(repository, stem+".s")
		record, _ := fs.ReadFile(repository, stem+".checked") // a missing record fails below
		if !bytes.HasPrefix(record, fmt.Appendf(nil, "%x", sha256.Sum256(assembly))) {
			t.Errorf("%s: its AVX-512 forms are on but unchecked; run go generate ./... in internal/kernelgen", path.Dir(name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d packages use AVX-512 by default", enabled)
}
