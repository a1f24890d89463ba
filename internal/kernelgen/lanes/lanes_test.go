package lanes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// What generated kernels compute is tested in internal/simd/internal/selftest, where they can run.

func TestDescriptionsThatDependOnTheLaneCountAreRefused(t *testing.T) {
	for want, describe := range map[string]func(k *Kernel, n U, m Mem){
		"must be inside Each": func(_ *Kernel, _ U, m Mem) { m.Load() },
		"does not nest":       func(k *Kernel, n U, _ Mem) { k.Each(n, func() { k.Each(n, func() {}) }) },
		"made outside Each": func(k *Kernel, n U, m Mem) {
			sum := NewVar(k.F(0))
			k.Each(n, func() { sum.Set(sum.Get().Add(m.Load())) })
		},
		"directly inside Each": func(k *Kernel, n U, m Mem) {
			k.Each(n, func() { k.If(n, func() { m.LoadInt().RunningSum() }) })
		},
		"another kernel": func(k *Kernel, _ U, _ Mem) { k.F(1).Add(NewFile("q").Kernel("other", "").F(1)) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) || !strings.Contains(got, "kernel bad") {
					t.Errorf("got %s", got)
				}
			}()
			k := NewFile("p").Kernel("bad", "")
			describe(k, k.Count("n"), k.Mem("x", "[]float32"))
		})
	}
}

func TestAVX512IsOnOnlyWhileTheCheckedAssemblyIsUnchanged(t *testing.T) {
	dir := t.TempDir()
	enabled := func(factor float32) bool {
		file := NewFile("p")
		k := file.Kernel("scale", "scales.")
		x := k.Mem("x", "[]float32")
		k.Each(k.Count("n"), func() { x.Store(x.Load().Mul(k.F(factor))) })
		file.MustWrite(dir)
		dispatch, err := os.ReadFile(filepath.Join(dir, dispatchFile))
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(string(dispatch), "simd.Widest()")
	}
	if enabled(2) {
		t.Error("on before any check")
	}
	if err := MarkChecked(dir); err != nil || !enabled(2) {
		t.Errorf("off after a check: %v", err)
	}
	if enabled(3) {
		t.Error("still on after the kernel changed")
	}
}
