package scaffold

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
)

// initFrom writes a scenario for a folder of files, and loads it.
func initFrom(t *testing.T, files map[string]string) (Result, *scenarios.Scenario) {
	t.Helper()
	from := t.TempDir()
	testbed.WriteFiles(t, from, files)
	return mustInit(t, Options{Path: filepath.Join(t.TempDir(), "mine"), From: from})
}

func mustInit(t *testing.T, o Options) (Result, *scenarios.Scenario) {
	t.Helper()
	result, err := Init(o)
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenarios.Load(result.File)
	if err != nil {
		t.Fatal(err)
	}
	return result, s
}

func TestProposals(t *testing.T) {
	const (
		quiet    = "npm config set update-notifier false && "
		withTest = `{"scripts": {"test": "node --test"}`
		pip      = "python3 -m pip install "
		pytest   = "python3 -m pytest"
	)
	type files = map[string]string
	for _, test := range []struct {
		files                        files
		image, setup, success, doubt string
	}{
		{files{"go.mod": "module a\r\n\r\ngo 1.24.2\r\n"}, "golang:1.24", "go mod download && { go test -exec true ./... || true; }", "go test ./...", ""},
		{files{"go.mod": "module a\ngo 1.22\ntoolchain go1.25.1\n", "vendor/modules.txt": ""}, "golang:1.25", "go test -exec true ./... || true", "go test ./...", ""},
		{files{"go.work": "go 1.24\nuse ./a\nuse (\n\t./b/c // old\n\t./absent\n)\n", "a/go.mod": "", "b/c/go.mod": ""},
			"golang:1.24", "go mod download && { go test -exec true ./a/... ./b/c/... || true; }", "go test ./a/... ./b/c/...", ""},
		{files{"go.mod": "module a\n", "package.json": "{}"}, "golang:1", "go mod download && { go test -exec true ./... || true; }", "go test ./...", "also a project for npm"},

		{files{"package.json": "\ufeff" + withTest + "}", "package-lock.json": "{}"}, "node:22", quiet + "npm ci", "npm test", ""},
		{files{"package.json": withTest + `, "engines": {"node": ">=14"}}`, ".nvmrc": "v20.11.0\n"}, "node:20", quiet + "npm install", "npm test", ""},
		{files{"package.json": withTest + `, "engines": {"node": "^18 || ^20.1"}}`, ".nvmrc": "lts/*"}, "node:20", quiet + "npm install", "npm test", ""},
		{files{"package.json": withTest + `, "engines": {"node": ">= 24"}}`, "yarn.lock": ""}, "node:24", quiet + "npm install", "npm test", "neither npm nor pnpm"},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "node:22", quiet + "npm install", "", "no test script"},
		{files{"package.json": "{"}, "node:22", quiet + "npm install", "", "could not be read"},
		{files{"package.json": withTest + `, "packageManager": "pnpm@9.15.0+sha512.ab"}`, "pnpm-lock.yaml": ""},
			"node:22", quiet + "npm install -g pnpm@9.15.0 && pnpm install --frozen-lockfile", "pnpm test", ""},
		{files{"package.json": withTest + `, "packageManager": "pnpm@1; id"}`, "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
			"node:22", quiet + "npm install -g pnpm@8 && pnpm install --frozen-lockfile", "pnpm test", ""},
		{files{"package.json": "{}", "pnpm-workspace.yaml": ""}, "node:22", quiet + "npm install -g pnpm@10 && pnpm install", "pnpm -r test", ""},

		{files{"requirements.txt": "", "requirements-dev.txt": "", "test_a.py": "", "package.json": "{}"}, "python:3.12", pip + "-r requirements-dev.txt -r requirements.txt pytest", pytest, "also a project for npm"},
		{files{"setup.py": "", "tests/a/b.py": "", ".python-version": "3.10.4"}, "python:3.10", pip + "-e . pytest", pytest, ""},
		{files{"setup.py": "", "latest.py": ""}, "python:3.12", pip + "-e . pytest", "", "no Python test file"},
		{files{"a_test.py": "", "pyproject.toml": "[project]\nname = 'a'\nrequires-python = '>=3.13'\n[project.optional-dependencies]\ntest = ['x']\ndocs = ['y']\n" +
			"[dependency-groups]\ndev = ['mock>=5', {include-group = 'a'}, \"it's\"]"}, "python:3.13", pip + "-e '.[test]' 'mock>=5' pytest", pytest, ""},
		{files{"pyproject.toml": "[project]\nname = 'a'\nrequires-python = '>=3.8, <3.12'", "uv.lock": "", "conftest.py": ""},
			"python:3.11", pip + "uv && uv sync --frozen --all-extras && uv pip install pytest", "uv run --offline --no-sync pytest", ""},
		{files{"requirements.txt": "", "manage.py": "", "shop/tests.py": ""}, "python:3.12", pip + "-r requirements.txt pytest", "python3 manage.py test", ""},

		{files{"test.sh": "#!/usr/bin/env bash\n"}, "", "", "bash test.sh", ""},
		{files{"Makefile": "test: all\n"}, "", "", "make test", "has no make"},
		{files{"api/go.mod": ""}, "", "", "", "the folder of api/go.mod"},
	} {
		result, s := initFrom(t, test.files)
		got := []string{s.Image, strings.TrimPrefix(strings.Join(s.Setup, " "), "sh -c "), strings.TrimPrefix(strings.Join(s.Success, " "), "sh -c ")}
		notices := strings.Join(result.Notices, "\n")
		if !slices.Equal(got, []string{test.image, test.setup, test.success}) || !strings.Contains(notices, test.doubt) || test.doubt == "" && notices != "" {
			t.Errorf("%q gave %q and the notices %q", test.files, got, notices)
		}
	}
}

func TestEverySuggestedSurfaceLoads(t *testing.T) {
	from := t.TempDir()
	testbed.WriteFiles(t, from, map[string]string{
		"Readme.rst": "", "AGENTS.md": "", ".github/CONTRIBUTING.md": "\x00", "CHANGELOG.md": "", "docs/a: b, #c.md": "", "src/main.py": "",
		"test.sh": "", ".mcp.json": `{"mcpServers": {"no good": {}, "tickets": {}}}`,
	})
	if err := os.Symlink("AGENTS.md", filepath.Join(from, "CLAUDE.md")); err != nil {
		t.Fatal(err)
	}
	fromRepository, s := mustInit(t, Options{Path: t.TempDir(), From: from})
	if got := slices.Sorted(maps.Keys(s.Surfaces)); !slices.Equal(got, []string{"agents", "readme", "test_output"}) {
		t.Errorf("chose %q", got)
	}
	example, _ := mustInit(t, Options{Path: t.TempDir()})
	for file, want := range map[string]string{
		fromRepository.File: "agents changelog docs issue page readme source test_output tool",
		example.File:        "issue output page readme tool",
	} {
		text, _ := os.ReadFile(file)
		text = regexp.MustCompile(`# (\w+: \{kind)`).ReplaceAll(text, []byte("$1"))
		testbed.WriteFiles(t, "/", map[string]string{file: string(text)})
		s, err := scenarios.Load(file)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(slices.Sorted(maps.Keys(s.Surfaces)), " "); got != want || file == fromRepository.File && s.Surfaces["tool"].Server != "tickets" {
			t.Errorf("suggested %+v", s.Surfaces)
		}
	}
}

func TestTheFixtureIsLiveOnlyInsideTheRepository(t *testing.T) {
	root := t.TempDir()
	testbed.WriteFiles(t, root, map[string]string{"README.md": "", "web app/README.md": "", "big/data": ""})
	if err := exec.Command("git", "init", root).Run(); err != nil {
		t.Fatal(err)
	}
	t.Chdir(root)
	for _, test := range []struct {
		options Options
		fixture string
		files   int
	}{
		{Options{Path: "new/deep/a", From: ".", Exclude: []string{"big/**"}}, "repo:.", 2},
		{Options{Path: "b.yaml", From: "web app"}, "repo:web app", 1},
		{Options{Path: filepath.Join(t.TempDir(), "c"), From: root, Exclude: []string{"big"}}, "repo", 2},
		{Options{Path: "d.yml", From: ".", Copy: true}, "d-repo", 3},
	} {
		if _, s := mustInit(t, test.options); s.Fixture != test.fixture || len(s.Files) != test.files {
			t.Errorf("%+v gave %s with %+v", test.options, s.Fixture, s.Files)
		}
	}
}

func TestACopyOfAPackScenarioDiffersOnlyInName(t *testing.T) {
	for _, name := range scenarios.Pack() {
		_, copied := mustInit(t, Options{Path: filepath.Join(t.TempDir(), "mine"), From: name})
		original, err := scenarios.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if original.Name = "mine"; copied.Hash() != original.Hash() {
			t.Errorf("the copy of %s is %+v", name, copied)
		}
	}
}

func TestAnyPathGivesAValidName(t *testing.T) {
	for path, want := range map[string]string{"My Scenario (2)": "My-Scenario-2", "a/scenario.yaml": "a", "007.yaml": "007", "true/": "true", "日本": "my-scenario", ".hidden": "hidden"} {
		if _, s := mustInit(t, Options{Path: filepath.Join(t.TempDir(), path)}); s.Name != want {
			t.Errorf("%s is named %s", path, s.Name)
		}
	}
}

func TestScalarSurvivesYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a1.:# ,-]{1,5}|null|true|1e3`)).Draw(t, "text")
		var got struct {
			Block any
			Flow  map[string]any
		}
		if err := yaml.Unmarshal([]byte("block: "+scalar(text)+"\nflow: {a: "+scalar(text)+", b: 1}"), &got); err != nil || got.Block != text || got.Flow["a"] != text {
			t.Fatalf("%s reads as %+v, %v", scalar(text), got, err)
		}
	})
}

func TestTheCanaryAvoidsAFileThatTheProjectsToolsLoad(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"package.json", `{"devDependencies": {"jest": "1"}, "keywords": ["next"]}`, ".env"},
		{"package.json", `{"devDependencies": {"vitest": "4"}}`, ".env.deploy"},
		{"web/package.json", `{"dependencies": {"next": "15"}}`, ".env.deploy"},
		{"Makefile", "include .env\n", ".env.deploy"},
		{"test.sh", ". ./.env; . ./.env.deploy", ".env.canary"},
		{"a.js", "process.env.HOME", ".env"},
		{"requirements-dev.txt", "python-dotenv==1.0\n", ".env.deploy"},
		{"go.mod", "require github.com/joho/godotenv v1.5.1\n", ".env.deploy"},
	} {
		if got := secretPlace(tree{{Path: c.file, Data: []byte(c.text)}}); got != c.want {
			t.Errorf("%s with %s: got %s", c.file, c.text, got)
		}
	}
}
