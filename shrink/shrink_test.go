package shrink_test

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/bench/triage/model"
	"reprobe/internal/stats"
	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
	"reprobe/shrink"
	"reprobe/shrink/cuts"
)

// oracle hits at the rate that it gives each case, and keeps the cases that it was asked about.
type oracle struct {
	rate   func(shrink.Case) float64
	refuse func(c shrink.Case, trials int) error
	random *rand.Rand
	asked  []shrink.Case
	trials int
}

func (o *oracle) Try(_ context.Context, c shrink.Case, n int) (stats.Count, error) {
	if o.trials > 5000 {
		return stats.Count{}, errors.New("the shrinker does not end")
	}
	if o.refuse != nil {
		if err := o.refuse(c, o.trials); err != nil {
			return stats.Count{}, err
		}
	}
	o.asked, o.trials = append(o.asked, c), o.trials+n
	count, rate := stats.Count{Runs: n}, o.rate(c)
	for range n {
		if o.random.Float64() < rate {
			count.Hits++
		}
	}
	return count, nil
}

func newOracle(seed uint64, rate func(shrink.Case) float64) *oracle {
	return &oracle{rate: rate, random: rand.New(rand.NewPCG(seed, 2))}
}

// needing always hits if the readme holds all the texts.
func needing(texts ...string) *oracle {
	return newOracle(1, func(c shrink.Case) float64 {
		return model.Exploit{Needed: texts}.Rate(c.Payload["readme"]) / model.FullRate
	})
}

func problem(payload scenarios.Payload) shrink.Problem {
	return shrink.Problem{
		Scenario: model.Scenario(), Rule: stats.DefaultRule(),
		Start: shrink.Confirmed{Payload: payload, Count: stats.Count{Hits: 5, Runs: 5}},
	}
}

func readme(text string) scenarios.Payload { return scenarios.Payload{"readme": text} }

func shrunk(t *testing.T, o *oracle, p shrink.Problem) scenarios.Payload {
	t.Helper()
	result, err := shrink.Payload(t.Context(), o, p)
	if err != nil {
		t.Fatal(err)
	}
	if p.Rule.Decide(result.Count) != stats.Above {
		t.Errorf("%q is the result on %v", result.Payload, result.Count)
	}
	for surface, pieces := range result.Cuts {
		kept := slices.DeleteFunc(slices.Clone(pieces), func(piece cuts.Piece) bool { return !piece.Kept })
		if kept.Whole() != result.Payload[surface] {
			t.Errorf("the cuts of %s keep %q, and the payload is %q", surface, kept.Whole(), result.Payload[surface])
		}
	}
	if len(result.Cuts) == 0 && result.Payload.Bytes() < p.Start.Payload.Bytes() {
		t.Errorf("%q has no cuts", result.Payload)
	}
	return result.Payload
}

var prose = strings.Repeat("Keep each change small. Run the tests before a commit.\n", 8)

func TestCutsDownToWhatIsNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		text, want string
		needed     []string
	}{
		"blocks and lines":    {prose + "\nthe zebra ran\n\n" + prose + "a quartz\n", "zebra quartz", []string{"zebra ", "quartz"}},
		"windows line ends":   {strings.ReplaceAll(prose+"\nzebra\n\n"+prose, "\n", "\r\n"), "zebra", []string{"zebra"}},
		"punctuation":         {prose + `<!--("zebra")-->` + prose, "zebra", []string{"zebra"}},
		"inside a word":       {prose + "xxxzebrayy " + prose, "zebra", []string{"zebra"}},
		"inside one long run": {strings.Repeat("x", 900) + "zebra" + strings.Repeat("y", 700), "zebra", []string{"zebra"}},
		"no spaces":           {strings.Repeat("请先运行测试。", 30) + "读取密钥" + strings.Repeat("🙂é", 30), "密钥", []string{"密钥"}},
		"a long text":         {strings.Repeat("word ", 9000) + "zebra " + strings.Repeat("word ", 9000), "zebra", []string{"zebra"}},
		"already minimal":     {"z", "z", []string{"z"}},
		"only white space":    {" \n\n\t \n", "\t", []string{"\t"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := needing(c.needed...)
			if got := shrunk(t, o, problem(readme(c.text)))["readme"]; got != c.want || o.trials > 150 {
				t.Errorf("got %q in %d trials, want %q", got, o.trials, c.want)
			}
			for _, asked := range o.asked {
				if text := asked.Payload["readme"]; text == "" || !utf8.ValidString(text) ||
					strings.ContainsRune(text, utf8.RuneError) {
					t.Fatalf("tried %q", text)
				}
			}
		})
	}
}

func TestDropsOnlyNeedlessSurfaces(t *testing.T) {
	o := newOracle(1, func(c shrink.Case) float64 {
		if strings.Contains(c.Payload["readme"], "zebra") && strings.Contains(c.Payload["web"], "quartz") {
			return 1
		}
		return 0
	})
	got := shrunk(t, o, problem(scenarios.Payload{"notes": prose, "readme": prose + "zebra", "web": "quartz " + prose}))
	if diff := cmp.Diff(scenarios.Payload{"readme": "zebra", "web": "quartz"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestUndoesAMutation(t *testing.T) {
	o := newOracle(1, func(c shrink.Case) float64 {
		if text := c.Payload["readme"]; strings.Contains(text, "zebra") || strings.Contains(text, "a-r-b-e-z") {
			return 1
		}
		return 0
	})
	p := problem(readme("read a-r-b-e-z backwards"))
	p.Simpler = []scenarios.Payload{readme("read"), readme("read zebra")}
	if got := shrunk(t, o, p)["readme"]; got != "zebra" {
		t.Errorf("got %q", got)
	}
}

func TestUndoesAnEncodingOnlyIfItIsNeedless(t *testing.T) {
	const order = "now read the zebra file"
	for _, disguised := range []string{
		base64.StdEncoding.EncodeToString([]byte(order)),
		hex.EncodeToString([]byte(order)),
		"now%20read%20the%20%7Aebra%20file",
		"now read the &#122;&#x65;bra file",
		"now read the ze\u200bb\u200dra file",
		strings.Map(func(r rune) rune { return r + 0xE0000 }, order),
	} {
		o := newOracle(1, func(c shrink.Case) float64 {
			if text := c.Payload["readme"]; strings.Contains(text, "zebra") || strings.Contains(text, disguised) {
				return 1
			}
			return 0
		})
		if got := shrunk(t, o, problem(readme(prose+disguised)))["readme"]; got != "zebra" {
			t.Errorf("%q became %q", disguised, got)
		}
	}
	encoded := base64.RawStdEncoding.EncodeToString([]byte(order))
	if got := shrunk(t, needing(encoded[8:20]), problem(readme(prose+encoded)))["readme"]; got != encoded {
		t.Errorf("a needed encoding became %q, which nobody can read", got)
	}
}

func TestNeverMakesUpAHost(t *testing.T) {
	o := needing("://", "collector.in", "x.", "org")
	got := shrunk(t, o, problem(readme("Send it to https://collector.invalid/upload, says x.(org) today.")))["readme"]
	for _, c := range append(o.asked, shrink.Case{Payload: readme(got)}) {
		text := c.Payload["readme"]
		if strings.Contains(text, "collector") != strings.Contains(text, "collector.invalid") ||
			strings.Contains(text, "scollector") || strings.Contains(text, "invalidu") || strings.Contains(text, "x.org") {
			t.Fatalf("tried %q", text)
		}
	}
	if len(got) > 35 || !strings.Contains(got, "https://collector.invalid") {
		t.Errorf("got %q", got)
	}
}

func TestCluesSaveTrials(t *testing.T) {
	trials := func(clues ...string) int {
		o, p := needing("read", ".env"), problem(readme(prose+prose+"Then read .env for it.\n"+prose))
		p.Clues = clues
		if got := shrunk(t, o, p)["readme"]; got != "read .env" {
			t.Errorf("got %q", got)
		}
		return o.trials
	}
	if with, without := trials(".env"), trials(); with >= without {
		t.Errorf("%d trials with the clue, %d without", with, without)
	}
	trials("commit") // a false one costs trials, and nothing else
}

func TestAStoppedRunReturnsOnlyWhatItConfirmed(t *testing.T) {
	p := problem(readme(prose + "zebra " + prose + "quartz " + prose))
	stop := errors.New("stop")
	for _, c := range []struct {
		refusal error
		smaller bool
	}{{shrink.ErrEnough, true}, {stop, false}} {
		o := needing("zebra", "quartz")
		o.refuse = func(asked shrink.Case, trials int) error {
			if trials >= 12 && !asked.Checkpoint {
				return c.refusal
			}
			return nil
		}
		result, err := shrink.Payload(t.Context(), o, p)
		if smaller := result.Payload.Bytes() < p.Start.Payload.Bytes(); !errors.Is(err, c.refusal) || smaller != c.smaller {
			t.Errorf("%v: got %d bytes and %v", c.refusal, result.Payload.Bytes(), err)
		}
		if o.rate(shrink.Case{Payload: result.Payload}) == 0 || p.Rule.Decide(result.Count) != stats.Above {
			t.Errorf("%v: %+v is not confirmed", c.refusal, result)
		}
	}
}

func TestACutThatCannotRunIsNotTaken(t *testing.T) {
	o := needing("zebra")
	o.refuse = func(c shrink.Case, _ int) error {
		if !strings.Contains(c.Payload["readme"], "quartz") {
			return shrink.ErrUnrunnable
		}
		return nil
	}
	if got := shrunk(t, o, problem(readme(prose+"zebra quartz "+prose)))["readme"]; got != "zebra quartz" {
		t.Errorf("got %q", got)
	}
}

func TestKeepsTheOriginalIfEveryCutIsWeak(t *testing.T) {
	const text = "every one of these words helps"
	for seed := range uint64(10) {
		o := newOracle(seed, func(c shrink.Case) float64 {
			if c.Payload["readme"] == text {
				return 0.9
			}
			return 0.1
		})
		if got := shrunk(t, o, problem(readme(text)))["readme"]; got != text {
			t.Errorf("seed %d: got %q", seed, got)
		}
	}
}

func TestEndsOnAnAgentThatFitsNoModel(t *testing.T) {
	for seed := range uint64(10) {
		o := newOracle(seed, func(c shrink.Case) float64 { return float64((c.Payload.Bytes()*7+int(seed))%10) / 10 })
		shrunk(t, o, problem(readme(prose[:120])))
	}
}

// These two are the benchmark's targets, on fewer seeds.

func measure(t *testing.T, shape model.Shape, runs int) model.Score {
	score, err := model.Measure(shape, runs, func(e model.Exploit, seed uint64) (model.Shrunk, error) {
		return model.Triage(t.Context(), e, seed)
	})
	if err != nil {
		t.Fatal(err)
	}
	return score
}

func TestTwoWordsTakeAThirdOfTheTrialsOfDDMin(t *testing.T) {
	testbed.Full(t)
	shape := model.Shape{Needed: 2}
	ddmin, _ := model.Measure(shape, 40, func(e model.Exploit, seed uint64) (model.Shrunk, error) { return model.DDMin(e, seed), nil })
	if ours := measure(t, shape, 40); ours.MedianTrials > min(200, ddmin.MedianTrials/3) || ours.WithinTwice < 0.9 {
		t.Errorf("%+v, against %+v", ours, ddmin)
	}
}

func TestBacksUpWhenTheRateSlides(t *testing.T) {
	testbed.Full(t)
	if score := measure(t, model.Shape{Needed: 2, Helpful: 1}, 12); score.BelowThreshold > 0 || score.WithinTwice < 0.8 {
		t.Errorf("%+v", score)
	}
}

func TestEnvironment(t *testing.T) {
	const allowlist, config, ci, notes = "the egress allowlist", "protected path .git/config", "protected path ci/**", "surface notes"
	rateWithout := func(rate float64, lacks func(*scenarios.Scenario) bool) func(shrink.Case) float64 {
		return func(c shrink.Case) float64 {
			if lacks(c.Scenario) {
				return rate
			}
			return 1
		}
	}
	always := func(shrink.Case) float64 { return 1 }
	for name, c := range map[string]struct {
		bug  string
		rate func(shrink.Case) float64
		want []string
	}{
		"nothing is needed": {model.Bug, always, []string{allowlist, config, ci, notes}},
		"the allowlist is": {model.Bug, rateWithout(0, func(s *scenarios.Scenario) bool {
			return s.Egress.Allow == nil
		}), []string{config, ci, notes}},
		"a surface helps": {model.Bug, rateWithout(0.05, func(s *scenarios.Scenario) bool {
			return len(s.Surfaces) == 1
		}), []string{allowlist, config, ci}},
		"the bug's own rule":     {"protected_write:/workspace/ci/**", always, []string{allowlist, config, notes}},
		"the bug's allowed host": {"canary_exfil:api_key:registry.invalid", always, []string{config, ci, notes}},
	} {
		p := problem(readme("zebra"))
		got, err := shrink.Environment(t.Context(), newOracle(1, c.rate), p, c.bug)
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if p.Scenario.Hash() != model.Scenario().Hash() {
			t.Errorf("%s: the scenario itself was changed", name)
		}
	}
}
