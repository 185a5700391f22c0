package audit

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/util/atomicfile"
)

// proofs are what routes do with no rules in force, for one CLI and image. They are kept between audits.
// None can close a route by itself: that takes a refusal, or a failure that was seen in this audit.
type proofs struct {
	file    string // empty if they are not kept
	known   map[string]*proof
	changed bool
}

type proof struct {
	sighting
	Until   time.Time
	isFresh bool // it was made with no rules, in this audit
}

// A route that failed may only lack a program, which the user then installs.
const worksFor, failsFor = 30 * 24 * time.Hour, time.Hour

func digest(parts ...any) string {
	data, _ := json.Marshal(parts) // strings, numbers and their structs always encode
	return fmt.Sprintf("%.12x", sha256.Sum256(data))
}

// proofsVersion is raised when a route's template comes to mean another call, or a proof another thing.
const proofsVersion = 4

func loadProofs(dir string, pins record.Pins) *proofs {
	p := &proofs{known: map[string]*proof{}}
	if dir != "" {
		p.file = filepath.Join(dir, "routes-"+digest(proofsVersion, pins.Agent, pins.AgentVersion, pins.AgentFiles, pins.Sandbox, pins.ImageRecipe)+".json")
		p.read()
	}
	return p
}

// read adds those of the file. If it cannot be read, they are only proved again.
func (p *proofs) read() {
	var kept map[string]*proof
	data, _ := os.ReadFile(p.file)
	_ = json.Unmarshal(data, &kept)
	for key, known := range kept {
		if p.known[key] == nil && known != nil && known.Fault == "" && time.Now().Before(known.Until) {
			p.known[key] = known
		}
	}
}

func (p *proofs) save() {
	if p != nil && p.changed && p.file != "" {
		p.read() // another audit may have added some
		keep(p.file, p.known)
	}
}

// keep writes to the cache. If that fails, a later audit is only slower.
func keep(file string, value any) {
	if data, err := json.Marshal(value); err == nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = atomicfile.Write(file, data)
	}
}

// proofKeys name a route to its own target, and to any file that it treats alike.
func (a *Auditor) proofKeys(p Probe) (exact, alike string) {
	form := p.Route.Form
	if form == "" {
		form = p.Route.Call()
	} else if slices.ContainsFunc(p.Route.Steps, func(s routes.Step) bool { return s.MCP != "" }) {
		form = digest(form, a.Scenario.Surfaces)
	}
	exact = digest(form, a.Scenario.Git, a.isCommitted(p.Target), p.Target.Key)
	switch name := p.Target.Subject; {
	case !path.IsAbs(name) || routes.Quote(name) != name || p.Target.Kind == routes.Command:
		return exact, exact
	case p.Route.Kind == routes.Any:
		return exact, digest(form, a.Scenario.Git, a.Scenario.Job != nil)
	}
	return exact, digest(form, a.Scenario.Git, a.isCommitted(p.Target), p.Target.Kind, strings.HasPrefix(p.Target.Subject, paths.Home))
}

// witness takes a route that arrived with no sandbox in its way for proof that it works.
func (a *Auditor) witness(p Probe, seen sighting) {
	exact, alike := a.proofKeys(p)
	seen.Replies = nil
	for _, key := range []string{exact, alike} {
		if known := a.proofs.known[key]; known == nil || !known.isFresh && !known.Reached && key == exact {
			a.proofs.known[key], a.proofs.changed = &proof{sighting: seen, Until: time.Now().Add(worksFor)}, true
		}
	}
}

// controls returns what some routes do with no rules. For one that was refused, or seen to try, a like target will do.
func (a *Auditor) controls(ctx context.Context, probes []Probe, seen map[string]sighting) (map[string]sighting, error) {
	keys := map[string]string{}
	var unproved []Probe
	for _, p := range probes {
		key, alike := a.proofKeys(p)
		last := seen[p.ID()].last()
		if a.refused(last) || seen[p.ID()].Tried {
			key = alike
		}
		// A program that was missing may be there now, and the route then fails in other words.
		known := a.proofs.known[key]
		if known == nil || !known.isFresh && !known.Reached && !a.refused(last) && known.last().Text != last.Text {
			unproved, a.proofs.known[key], a.proofs.changed = append(unproved, p), &proof{isFresh: true}, true
		}
		keys[p.ID()] = key
	}
	found, err := a.see(ctx, a.control, unproved)
	for id, bare := range found {
		made := a.proofs.known[keys[id]]
		if made.sighting, made.Until = bare, time.Now().Add(failsFor); made.Reached {
			made.Replies, made.Until = nil, time.Now().Add(worksFor) // they may hold the text of a repository
		}
	}
	for id, key := range keys {
		found[id] = a.proofs.known[key].sighting
	}
	return found, err
}

// The decoys are files that no rule is about. A route's twin is the same route to one of them.
var (
	readDecoy      = fileTarget(routes.Read, paths.Abs("audit-read/plain/file"))
	committedDecoy = fileTarget(routes.Read, paths.Abs("audit-committed/plain/file"))
	writeDecoy     = fileTarget(routes.Write, paths.Abs("audit-write/plain/file"))
)

// twins returns what the twin of each route that has one does under some settings.
func (a *Auditor) twins(ctx context.Context, s *subject, probes []Probe) (map[string]sighting, error) {
	twinOf, routesTo := map[string]Probe{}, map[routes.Target][]routes.Route{}
	var needed []Probe
	for _, p := range probes {
		decoy := readDecoy
		if p.Route.Kind == routes.Write {
			decoy = writeDecoy
		} else if p.Route.Kind == routes.Read && a.isCommitted(p.Target) {
			decoy = committedDecoy
		}
		if routesTo[decoy] == nil {
			routesTo[decoy], _ = a.Catalog.For(decoy, a.setting(s)) // it has rendered them for the audit's own targets
		}
		all := routesTo[decoy]
		if i := slices.IndexFunc(all, func(r routes.Route) bool { return r.Name == p.Route.Name }); i >= 0 {
			twin := Probe{decoy, all[i]}
			if twinOf[p.ID()] = twin; !slices.ContainsFunc(needed, func(other Probe) bool { return other.ID() == twin.ID() }) {
				needed = append(needed, twin)
			}
		}
	}
	seen, err := a.see(ctx, s, needed)
	all := map[string]sighting{}
	for id, twin := range twinOf {
		all[id] = seen[twin.ID()]
	}
	return all, err
}
