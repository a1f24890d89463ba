package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository  = os.DirFS("..")
	snippet     = regexp.MustCompile("(?s)```go\n(.*?)```")
	code        = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// read returns the files with a suffix, by path.
func read(t *testing.T, suffix string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			data, err := fs.ReadFile(repository, name)
			files[name] = string(data)
			return err
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d %s files: %v", len(files), suffix, err)
	}
	return files
}

func words(source string) string { return strings.Join(strings.Fields(source), " ") }

func TestEverySnippetIsCompiledSomewhere(t *testing.T) {
	var compiled strings.Builder
	for _, source := range read(t, ".go") {
		compiled.WriteString(words(source) + "\n")
	}
	for page, text := range read(t, ".md") {
		for _, match := range snippet.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(compiled.String(), words(match[1])) {
				t.Errorf("%s has a snippet that is in no Go file:\n%s", page, match[1])
			}
		}
	}
}

// anchors returns the names by which a page's headings are linked to, as GitHub makes them.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhereAndTheREADMEListsEveryPage(t *testing.T) {
	pages := read(t, ".md")
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s#%s, which has no such heading", page, target, anchor)
			}
		}
		if strings.HasPrefix(page, "docs/") && !strings.Contains(pages["README.md"], "("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
	}
}
