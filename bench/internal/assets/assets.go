// Package assets reads the files that the pages are made of.
package assets

import (
	"embed"
	"strings"
)

// Join returns the named files of a package's page directory as one text, and panics if one is missing.
func Join(files embed.FS, names ...string) string {
	var all strings.Builder
	for _, name := range names {
		content, err := files.ReadFile("page/" + name)
		if err != nil {
			panic(err)
		}
		all.Write(content)
	}
	// A browser hashes a script after it has made its line ends alike.
	return strings.ReplaceAll(all.String(), "\r\n", "\n")
}
