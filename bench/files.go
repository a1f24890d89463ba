package bench

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/cli"
	"github.com/framerail/framerail/internal/output"
)

type reportFile struct {
	cli.File
	write func(*report.Run, io.Writer) error
}

func (s *Settings) reportFiles() []reportFile {
	all := []reportFile{
		{cli.File{Role: "--html", Path: s.HTML}, (*report.Run).WriteHTML},
		{cli.File{Role: "--trace", Path: s.Trace}, (*report.Run).WriteTrace},
		{cli.File{Role: "--csv", Path: s.CSV}, (*report.Run).WriteCSV},
		{cli.File{Role: "--spikes", Path: s.Spikes}, (*report.Run).WriteJSON},
	}
	return slices.DeleteFunc(all, func(f reportFile) bool { return f.Path == "" })
}

// files lists what the run will write, but for its journal.
func (s *Settings) files() []cli.File {
	files := slices.DeleteFunc(slices.Clone(s.outputs), func(f cli.File) bool { return f.Path == "" })
	for _, f := range s.reportFiles() {
		files = append(files, f.File)
	}
	if s.Save != "" {
		files = append(files, cli.File{Role: "--save", Path: s.Save})
	}
	if profiles[s.Profile].file != "" {
		files = append(files, cli.File{Role: "--profile", Path: s.profilePath()})
	}
	return files
}

// checkFiles finds out before the run whether its results can be written.
func (s *Settings) checkFiles() error {
	if s.Profile != "" && s.ProfileDir != "" {
		if err := os.MkdirAll(s.ProfileDir, 0o777); err != nil {
			return fmt.Errorf("--profile-dir: %w", err)
		}
	}
	for _, f := range s.files() {
		if err := output.Check(f.Path); err != nil {
			return fmt.Errorf("%s: %w", f.Role, err)
		}
	}
	return nil
}
