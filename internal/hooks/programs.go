package hooks

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	shebang  = regexp.MustCompile(`^#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(?:\S*/)?(\S+)`)
	shells   = []string{"sh", "bash", "dash"}
	builtins = strings.Fields(`: . [ alias break cd command continue echo eval exec exit false getopts hash kill mapfile printf
		pwd read readarray return set shift shopt source test trap true type ulimit umask unset wait`)
)

// Programs lists what the hook takes from the PATH, as far as its text shows. It follows the shell scripts among
// files, which are a repository's, by path.
func (h Hook) Programs(files map[string][]byte) []string {
	if h.kind != "command" && h.kind != "" {
		return nil
	}
	var programs, functions []string
	followed := map[string]bool{}
	for texts := []string{h.Command}; len(texts) > 0; texts = texts[1:] {
		script, err := syntax.NewParser().Parse(strings.NewReader(texts[0]), "")
		if err != nil {
			continue // a trial shows what its shell makes of it
		}
		for node := range syntax.Preorder(script) {
			if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
				functions = append(functions, function.Name.Value)
			}
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && !strings.Contains(call.Args[0].Lit(), "/") {
				programs = append(programs, call.Args[0].Lit())
			}
		}
		for name, data := range files {
			if followed[name] || !IsScript(name, data) || !strings.Contains(texts[0], name) {
				continue
			}
			followed[name] = true
			if m := shebang.FindSubmatch(data); m != nil && !slices.Contains(shells, string(m[1])) {
				programs = append(programs, string(m[1]))
			} else if m != nil || path.Ext(name) == ".sh" {
				texts = append(texts, string(data))
			}
		}
	}
	slices.Sort(programs)
	return slices.DeleteFunc(slices.Compact(programs), func(name string) bool {
		return name == "" || slices.Contains(builtins, name) || slices.Contains(functions, name)
	})
}
