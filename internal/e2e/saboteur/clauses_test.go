package saboteur

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"reprobe/internal/testutil/testbed"
)

const (
	judgeDir = "../../judge"
	// offVariable names the clause to take out, and logVariable a folder that gets a file for each clause that applies.
	offVariable, logVariable = "SABOTEUR_CLAUSE_OFF", "SABOTEUR_CLAUSE_LOG"
)

const switchSource = `package judge

import "os"

func applies(clause string, holds bool) bool {
	if holds {
		_ = os.WriteFile(os.Getenv("` + logVariable + `")+"/"+clause, nil, 0o644)
	}
	return holds && os.Getenv("` + offVariable + `") != clause
}
`

// buildSwitchable builds reprobe so that any one clause of the judge can be taken out as it runs, and
// lists the clauses, each as FILE:LINE.
func buildSwitchable(t *testing.T) (binary string, clauses []string) {
	dir, sources := t.TempDir(), map[string]string{"switch.go": switchSource}
	packageDir, err := filepath.Abs(judgeDir)
	names, _ := filepath.Glob(filepath.Join(packageDir, "*.go"))
	if err != nil || len(names) == 0 {
		t.Fatalf("there is no judge in %s: %v", judgeDir, err)
	}
	for _, name := range names {
		text, found := switchable(t, name)
		sources[filepath.Base(name)], clauses = text, append(clauses, found...)
	}
	replace := map[string]string{}
	for name := range sources {
		replace[filepath.Join(packageDir, name)] = filepath.Join(dir, name)
	}
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replace})
	sources["overlay.json"] = string(overlay)
	testbed.WriteFiles(t, dir, sources)
	return testbed.Variant(t, "-overlay", filepath.Join(dir, "overlay.json")), clauses
}

// switchable wraps the condition of each case in the functions that are marked as holding clauses.
func switchable(t *testing.T, name string) (text string, clauses []string) {
	source, err := os.ReadFile(name)
	positions := token.NewFileSet()
	file, bad := parser.ParseFile(positions, name, source, parser.ParseComments)
	if err != nil || bad != nil {
		t.Fatal(err, bad)
	}
	done := 0
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Doc == nil || !slices.ContainsFunc(function.Doc.List, func(c *ast.Comment) bool { return c.Text == "//judge:clauses" }) {
			continue
		}
		for node := range ast.Preorder(function) {
			if c, ok := node.(*ast.CaseClause); ok && len(c.List) == 1 {
				from, to := positions.Position(c.List[0].Pos()), positions.Position(c.List[0].End())
				clauses = append(clauses, filepath.Base(name)+":"+strconv.Itoa(from.Line))
				text += fmt.Sprintf("%sapplies(%q, %s)", source[done:from.Offset], clauses[len(clauses)-1], source[from.Offset:to.Offset])
				done = to.Offset
			}
		}
	}
	return text + string(source[done:]), clauses
}
