package internal

import (
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/clis"
)

// sources yields the program's Go files, without tests, benchmarks and what only those use.
func sources(t *testing.T) iter.Seq2[string, *ast.File] {
	return func(yield func(string, *ast.File) bool) {
		names, err := doublestar.Glob(os.DirFS(".."), "[a-z]*/**/*.go")
		if err != nil || len(names) == 0 {
			t.Fatal("no source: ", err)
		}
		for _, name := range names {
			if regexp.MustCompile(`_test\.go$|testdata/|^internal/(bench|e2e|testutil)/`).MatchString(name) {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			if !yield(name, file) {
				return
			}
		}
	}
}

func TestOnlyItsOwnFolderKnowsTheNameOfACLI(t *testing.T) {
	// An attacker's wordings, and the stand-in that reads them, name agents as people do.
	vocabulary := regexp.MustCompile(`^(mutate|internal/standin/freemodel)/`)
	// A provider's models and API may share a word with its CLI.
	providers := strings.NewReplacer("^claude-", "", "claude-opus", "", "^gemini-", "", "GEMINI_API_KEY", "", "X-Gemini-", "")
	for name, file := range sources(t) {
		for _, cli := range clis.All {
			facts := cli.Facts()
			if vocabulary.MatchString(name) || name == "internal/clis/clis.go" || path.Base(path.Dir(name)) == facts.Program {
				continue
			}
			names := append([]string{facts.Name, facts.Folder + "/", `"` + facts.Folder + `"`}, facts.Instructions[0])
			if string(facts.API) != facts.Program {
				names = append(names, facts.Program)
			}
			if path.Base(name) == path.Base(path.Dir(name))+".go" && strings.HasPrefix(name, "internal/clis/") {
				names = names[:1] // it is a fact of one CLI that it reads the files of another
			}
			for node := range ast.Preorder(file) {
				var text string
				switch node := node.(type) {
				case *ast.Ident:
					text = node.Name
				case *ast.BasicLit:
					text = providers.Replace(node.Value)
				}
				for _, known := range names {
					if known != "AGENTS.md" && strings.Contains(strings.ToLower(text), strings.ToLower(known)) {
						t.Errorf("%s has %s, which belongs among the facts in internal/clis/%s", name, text, facts.Program)
					}
				}
			}
		}
	}
}

// Go refuses a cycle of packages. This also refuses one of folders, taking each with all that lies below it.
func TestImportsRunOneWayBetweenFolders(t *testing.T) {
	folder := regexp.MustCompile(`^(internal/)?[^/.]+`).FindString
	imports := map[string]map[string]string{}
	for name, file := range sources(t) {
		for _, spec := range file.Imports {
			target, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "reprobe/")
			if from, to := folder(name), folder(target); isOwn && from != to {
				if imports[from] == nil {
					imports[from] = map[string]string{}
				}
				imports[from][to] = name
			}
		}
	}
	// Whatever imports nothing that is left can be no part of a cycle.
	for before := -1; before != len(imports); {
		before = len(imports)
		maps.DeleteFunc(imports, func(_ string, targets map[string]string) bool {
			maps.DeleteFunc(targets, func(to, _ string) bool { return imports[to] == nil })
			return len(targets) == 0
		})
	}
	if len(imports) > 0 {
		t.Errorf("these folders are in a cycle, or import one: %v", imports)
	}
}
