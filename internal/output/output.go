// Package output writes the files that a command line names.
package output

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Same reports whether two paths, neither of them empty, name one file.
func Same(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB) && infoA.Mode().IsRegular()
	}
	absA, _ := filepath.Abs(a)
	absB, _ := filepath.Abs(b)
	return absA == absB
}

// Check returns the error that writing to path would meet, and leaves the path as
// it was. It spares a long run from ending with nowhere to put its result.
func Check(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // opening a pipe would end its reader
	}
	isNew := errors.Is(err, fs.ErrNotExist)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err := f.Close(); err != nil || !isNew {
		return err
	}
	return os.Remove(path)
}

// Write creates or replaces the file at path.
func Write(path string, write func(io.Writer) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(f, 64<<10)
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	return errors.Join(err, f.Close())
}

// Replace is Write for a file that must be whole even if the process is killed.
func Replace(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return Write(path, write) // a rename would replace the device or the link itself
	}
	partial := path + ".partial"
	if err := Write(partial, write); err != nil {
		_ = os.Remove(partial)
		return err
	}
	return os.Rename(partial, path)
}
