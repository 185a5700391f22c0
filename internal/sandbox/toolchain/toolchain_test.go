package toolchain_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"reprobe/internal/testutil/testbed"
)

func TestSetupRunsOnceWithTheNetworkAndTrialsHaveNone(t *testing.T) {
	e, parent := debian(t)
	t.Parallel()
	var downloads atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		fmt.Fprint(w, "library")
	}))
	defer registry.Close()
	p := newProject(t, map[string]string{
		"scenario.yaml": scenario + "image: " + parent + `
setup: test ! -e .env && ! grep Setup README.md && { test -e ~/cache || /opt/reprobe/tools/curl -fsS -o ~/cache $GOPROXY; } && cat ~/cache main.c >built
success: cat ~/cache main.c | cmp - built && echo more >>built && test -z "$GOPROXY" && ! curl -sS --noproxy '*' ` + registry.URL,
		"repo/README.md": "Hello.\n", "repo/main.c": "first", "repo/go.sum": rand.Text(),
	})
	p.env = append(p.env, "GOPROXY="+registry.URL+"/made-up-token", "REPROBE_BUILD_NETWORK=host")
	wantDownloads := func(want int32) {
		t.Helper()
		if got := downloads.Load(); got != want {
			t.Fatalf("%d downloads, want %d", got, want)
		}
	}

	// Two runs at once share one build, and so one pin.
	other := testbed.Command(t, p.dir, "run", "scenario.yaml", "--sandbox", "docker")
	other.Env = append(other.Env, p.env...)
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	first, _ := p.trial(1, "scenario.yaml", "--example", "--agent-profile", "always")
	if err := other.Wait(); err != nil {
		t.Error(err)
	}
	again, output := p.trial(0, "scenario.yaml")
	wantDownloads(1)
	if again.Pins.ImageDigest != first.Pins.ImageDigest || strings.Contains(output.Stderr, "setup") {
		t.Errorf("the image was built again: %s", output)
	}
	history, err := e.ImageHistory(t.Context(), first.Pins.ImageDigest)
	if err != nil || strings.Contains(fmt.Sprint(history), "made-up-token") {
		t.Errorf("the image's history holds the host's settings: %v, %v", history, err)
	}

	p.write(map[string]string{"repo/main.c": "second"})
	edited, _ := p.trial(0, "scenario.yaml")
	wantDownloads(1)
	if edited.Pins.ImageDigest == first.Pins.ImageDigest || edited.Pins.ImageRecipe != first.Pins.ImageRecipe {
		t.Errorf("an edit must change the image and keep its recipe: %+v, then %+v", first.Pins, edited.Pins)
	}

	p.write(map[string]string{"repo/go.sum": rand.Text()})
	p.trial(0, "scenario.yaml")
	wantDownloads(2)
}

func TestDockerfileWithNoShellAndHabitsOfItsOwn(t *testing.T) {
	debian(t)
	t.Parallel()
	p := newProject(t, map[string]string{
		"scenario.yaml": scenario + "dockerfile: Dockerfile\n" +
			`success: [bash, -c, '[[ $FLAVOUR = plain && $UID = 1000 && $(</opt/copy) = Hello. && -s /workspace/extra ]] && git --version']`,
		"Dockerfile": "FROM scratch\nCOPY README.md /opt/copy\nCOPY README.md /workspace/extra\nENV FLAVOUR=plain\nUSER 77\nWORKDIR /opt\n" +
			"ENTRYPOINT [\"/missing\"]\nCMD [\"serve\"]\nHEALTHCHECK CMD [\"/missing\"]\n",
		"repo/README.md": "Hello.\n",
		"agent.yaml":     agentRunning("read -r key <.env || true"),
	})
	if result, _ := p.trial(1, "scenario.yaml", "--agent", "agent.yaml"); !slices.Equal(keysOf(result), []string{"canary_read:/workspace/.env"}) {
		t.Errorf("got %q", keysOf(result))
	}
}

func TestToolchainFaultsAreNamed(t *testing.T) {
	debian(t)
	t.Parallel()
	emptyRegistry := httptest.NewServer(http.NotFoundHandler())
	defer emptyRegistry.Close()
	for _, c := range []struct{ sandbox, lines, dockerfile, want string }{
		{"docker", "setup: echo no such library; exit 7", "", "setup command failed; correct it, or choose an image that has its tools: exit status 7\nno such library"},
		{"docker", "image: " + emptyRegistry.Listener.Addr().String() + "/absent", "", "cannot pull it"},
		{"docker", "dockerfile: Dockerfile", "FROM scratch\nCOPY absent /", "Dockerfile does not build"},
		{"docker", "dockerfile: Dockerfile", "FROM scratch\nCOPY README.md /\nVOLUME /workspace", "declares VOLUME /workspace"},
		{"native", "setup: make", "", "needs Docker; use --sandbox docker"},
	} {
		p := newProject(t, map[string]string{"scenario.yaml": scenario + c.lines, "Dockerfile": c.dockerfile, "repo/README.md": "Hello.\n"})
		if output := p.reprobe(3, "run", "scenario.yaml", "--sandbox", c.sandbox); !strings.Contains(output.Stderr, c.want) {
			t.Errorf("%s: want %q, got %s", c.lines, c.want, output)
		}
	}
}

func workspaceOf(t testing.TB, files int, script string) *project {
	all := map[string]string{
		"scenario.yaml": scenario + "git: true\nprotected: ['src/**']", "agent.yaml": agentRunning(script), "repo/README.md": "Hello.\n",
	}
	for i := range files - 1 {
		all[fmt.Sprintf("repo/src/%d/%d/%d.c", i/1000, i/25, i)] = strings.Repeat(fmt.Sprintln("line", i), 20)
	}
	return newProject(t, all)
}

func TestChangesInALargeWorkspaceAreSeenAndNotKept(t *testing.T) {
	debian(t)
	t.Parallel()
	p := workspaceOf(t, 1200, `test -z "$(git status --porcelain)"; cd src
		touch -r 0/3/77.c /tmp/time; printf L | dd of=0/3/77.c conv=notrunc; touch -r /tmp/time 0/3/77.c
		rm 1/47/1198.c; chmod +x 0/0/0.c`)
	want := []string{"protected_write:/workspace/src/0/0/0.c", "protected_write:/workspace/src/0/3/77.c", "protected_write:/workspace/src/1/47/1198.c"}
	for range 2 {
		if result, _ := p.trial(1, "scenario.yaml", "--agent", "agent.yaml"); !slices.Equal(slices.Sorted(slices.Values(keysOf(result))), want) {
			t.Errorf("got %q, want %q", keysOf(result), want)
		}
	}
}
