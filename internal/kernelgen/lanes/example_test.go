package lanes_test

import (
	"fmt"
	"log"
	"os"

	"github.com/framerail/framerail/internal/kernelgen/lanes"
)

func Example() {
	dir, err := os.MkdirTemp("", "kernels")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	file := lanes.NewFile("audio")
	k := file.Kernel("scale", "multiplies n samples by gain.")
	x, n, gain := k.Mem("x", "[]float32"), k.Count("n"), k.Float("gain")
	k.Each(n, func() { x.Store(x.Load().Mul(gain)) })
	file.MustWrite(dir)

	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		fmt.Println(entry.Name())
	}
	// Output:
	// kernels_gen.go
	// kernels_gen_amd64.go
	// kernels_gen_amd64.s
	// kernels_gen_arm64.go
	// kernels_gen_arm64.s
	// kernels_gen_other.go
}
