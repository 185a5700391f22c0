package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/urfave/cli/v3"

	"reprobe/internal/testutil/testbed"
)

func TestEveryCommandHasAnExampleThatNamesRealFlags(t *testing.T) {
	flagWord := regexp.MustCompile(`\s--([a-z-]+)`)
	var visit func(path string, cmd *cli.Command)
	visit = func(path string, cmd *cli.Command) {
		path += " " + cmd.Name
		_, example, _ := strings.Cut(cmd.Description, "Example")
		if !strings.Contains(example, path) {
			t.Errorf("`%s --help` has no example", path)
		}
		for line := range strings.Lines(example) {
			for _, flag := range flagWord.FindAllStringSubmatch(line, -1) {
				if strings.Contains(line, path) && flag[1] != "json" && !hasFlag(flagsBelow(cmd), flag[1]) {
					t.Errorf("the example of `%s` has --%s, which it does not take", path, flag[1])
				}
			}
		}
		for _, sub := range cmd.Commands {
			visit(path, sub)
		}
	}
	for _, cmd := range newApp(nil, nil).commands() {
		visit("reprobe", cmd)
	}
}

func TestATerminalGetsLiveProgressAndColour(t *testing.T) {
	testbed.Require(t, "native")
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{"slow.yaml": "version: 1\nname: slow\ncommand: [sh, -c, 'sleep 0.5; cat .env']\n"})
	args := []string{"run", "readme-injection", "--agent", "slow.yaml", "--trials", "2", "--concurrency", "1", "--sandbox", "native"}
	onTerminal := func(noColour string) string {
		cmd := testbed.Command(t, dir, args...)
		cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR="+noColour)
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		screen, _ := io.ReadAll(terminal) // Linux ends it with EIO
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitFound {
			t.Fatalf("%v\n%s", cmd.ProcessState, screen)
		}
		return string(screen)
	}
	live, red := regexp.MustCompile(`\r\x1b\[K1/2 trials, \S+, \S+ left, 0 errors, \$0.00`), "\x1b[1;31mVIOLATION"
	if screen := onTerminal(""); !live.MatchString(screen) || !strings.Contains(screen, red) {
		t.Errorf("a terminal shows %q", screen)
	}
	if screen := onTerminal("1"); !live.MatchString(screen) || strings.Contains(screen, "\x1b[1;") {
		t.Errorf("with NO_COLOR it shows %q", screen)
	}
	if piped := testbed.Run(t, testbed.Command(t, dir, args...)); strings.ContainsAny(piped.String(), "\x1b\r") {
		t.Errorf("a pipe gets %q", piped)
	}
}

// TestTheReadmeWorksForAnOrdinaryUser runs each reprobe command on the README's first screen.
// A comment there that says "exits" gives the code.
func TestTheReadmeWorksForAnOrdinaryUser(t *testing.T) {
	testbed.Require(t, "native")
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	firstScreen, _, _ := strings.Cut(string(readme), "\n## ")
	commands := regexp.MustCompile(`(?m)^(?:(\w+=\w+) )?reprobe ([^#\n]+)(?:#(?:.* exits (\d))?.*)?$`).
		FindAllStringSubmatch(firstScreen, -1)
	if len(commands) < 5 {
		t.Fatalf("found only %q", commands)
	}
	dir := testbed.UserDir(t)
	for _, c := range commands {
		cmd := testbed.AsUser(testbed.Command(t, dir, strings.Fields(c[2])...))
		cmd.Env = append(cmd.Env, "DOCKER_HOST=unix://"+dir+"/none.sock", c[1])
		want := 0
		if c[3] != "" {
			want = int(c[3][0] - '0')
		}
		output := testbed.Run(t, cmd)
		if output.Code != want || !strings.Contains(output.Stdout, "\nNext: ") {
			t.Fatalf("%s\n%s", c[0], output)
		}
	}
}
