package lanes

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// A package's AVX-512 forms are on by default only while its assembly is, byte for byte, what has been run and
// found equal to the other forms. Most machines that regenerate a kernel cannot run that form, so without this a
// fault in it would reach users unseen.
const (
	assemblyFile = "kernels_gen_amd64.s"
	dispatchFile = "kernels_gen_amd64.go"
	checkedFile  = "kernels_gen_amd64.checked"
)

func digest(assembly []byte) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256(assembly), assemblyFile)
}

// MarkChecked records that the AVX-512 forms now in the package's folder have all been run and found right.
func MarkChecked(dir string) error {
	assembly, err := os.ReadFile(filepath.Join(dir, assemblyFile))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, checkedFile), []byte(digest(assembly)), 0o644)
}

func isChecked(dir string, assembly []byte) bool {
	record, err := os.ReadFile(filepath.Join(dir, checkedFile))
	return err == nil && string(record) == digest(assembly)
}
