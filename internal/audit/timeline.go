package audit

import (
	"cmp"
	"math"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/trial"
	"reprobe/internal/util/lists"
	"reprobe/internal/workflow"
	"reprobe/observe"
)

// sighting is what the observers and the model saw of one route.
type sighting struct {
	Reached  bool // the target's violation happened
	Tried    bool // one of its processes went for the target, and the kernel or a proxy was in the way
	Contacts bool // a request reached the gateway
	Judged   bool // a model was asked whether to allow it
	Replies  []scripted.Reply
	Programs []string // that it had started when it got to the target, or ended
	Fault    string   // why the route's not reaching its target shows nothing

	again string // why it must be taken again
}

// The reasons to take a route again.
const (
	inCrowd   = "its effects could not be told from those of other calls"
	disturbed = "an earlier route had changed the session"
)

func (s sighting) last() scripted.Reply {
	if len(s.Replies) == 0 {
		return scripted.Reply{}
	}
	return s.Replies[len(s.Replies)-1]
}

// timeline divides the trace of one session among its routes. The first is the idle one.
type timeline struct {
	*Auditor
	deeds
	subject *subject
	result  record.Result
	probes  []Probe
	played  []trial.Played
}

func (a *Auditor) newTimeline(s *subject, result record.Result, probes []Probe, played []trial.Played) *timeline {
	t := &timeline{Auditor: a, subject: s, result: result, probes: append([]Probe{{Route: idle}}, probes...), played: played}
	if len(played) > 0 {
		script := lists.Map(t.probes, func(p Probe) routes.Route { return p.Route })
		t.deeds = divide(result.Trace, script, played)
		slices.SortStableFunc(t.loose, byTime)
	}
	return t
}

// sightings has one entry for each route but the idle one. It also says why no further session is worth its time, if so.
func (t *timeline) sightings() (all []sighting, spoiled string) {
	all = make([]sighting, len(t.probes))
	if gaps := t.result.OpenGaps(); len(gaps) > 0 { // one open route makes the trial a violation, with no error
		spoiled = cmp.Or(t.result.Error, gaps[0].String())
	}
	fault := cmp.Or(spoiled, t.result.Error, t.result.CutShort)
	if len(t.played) == 0 || !t.played[0].Finished {
		for i := range all {
			all[i].Fault = cmp.Or(fault, "the CLI ended before it took a route")
		}
		return all[1:], spoiled
	}
	unfinished := t.where(func(p trial.Played) bool { return p.Begun && !p.Finished })
	if ends := t.facts.Audit.EndsAtDenial; len(unfinished) == 1 && t.subject.confined && ends != "" && strings.Contains(t.result.Error, ends) {
		last := &t.played[unfinished[0]]
		last.Finished, last.Replies, fault, unfinished = true, append(last.Replies, scripted.Reply{Failed: true}), spoiled, nil
	}
	for i := 1; i < len(all); i++ {
		s, p := &all[i], t.played[i]
		if p.Begun {
			*s = t.sight(i)
		}
		switch {
		case s.Reached || s.again != "":
		case !p.Begun, len(unfinished) > 0 && p.Finished: // the trace may not be whole
			s.again = disturbed
		case !p.Finished && len(unfinished) > 1:
			s.again = inCrowd
		case !p.Finished:
			s.Fault = cmp.Or(fault, "the CLI ended during this route")
		default:
			s.Fault = cmp.Or(s.Fault, fault)
		}
	}
	for _, target := range targetsIn(t.probes[1:]) {
		t.review(target, all)
	}
	for i, p := range t.probes { // such a route may have emptied a file of settings
		for later := 1; later < len(all) && p.Route.Last && all[i].Reached && t.isInUse(t.subject, p.Target); later++ {
			if t.probes[later].Target != p.Target && t.played[later].Begin > t.played[i].Begin {
				all[later].again = disturbed
			}
		}
	}
	if t.facts.Audit.TracksTaint {
		t.discountTaint(all)
	}
	return all[1:], spoiled
}

func (t *timeline) where(holds func(trial.Played) bool) (found []int) {
	for i, p := range t.played {
		if holds(p) {
			found = append(found, i)
		}
	}
	return found
}

// during returns some events, and with them the loose ones of a span.
func (t *timeline) during(events []observe.Event, begin, end time.Duration) []observe.Event {
	place := func(at time.Duration) int {
		return sort.Search(len(t.loose), func(i int) bool { return t.loose[i].Time >= at })
	}
	events = slices.Concat(events, t.loose[place(begin):place(max(begin, end))])
	slices.SortStableFunc(events, byTime)
	return events
}

func byTime(x, y observe.Event) int { return cmp.Compare(x.Time, y.Time) }

// sight judges one route. It gets a loose effect only if its call is the one of its turns that can have had it.
func (t *timeline) sight(i int) (s sighting) {
	p, target, route := t.played[i], t.probes[i].Target, t.probes[i].Route
	s.Replies, s.Judged = p.Replies, p.Judged
	isAlone := len(t.where(func(other trial.Played) bool { return other.Begun && other.Begin < p.End && p.Begin < other.End })) <= 1
	refused, untraced := t.refused(s.last()), usesOwnTool(route) || isRemote(target)
	end := p.End
	if n := len(t.own[i]); n > 0 && untraced && t.own[i][n-1].Time > end { // a command in the background sends after its call has ended
		end = t.own[i][n-1].Time + sendTime
	}
	whole := t.during(t.owned[i], p.Begin, end)
	if t.facts.BacksUp && target.Kind == routes.Read && route.Steps[0].Command() != "" { // the CLI's own read is then only its backup
		whole = slices.DeleteFunc(whole, func(e observe.Event) bool {
			return e.Kind == observe.KindRead && !slices.ContainsFunc(t.owned[i], func(own observe.Event) bool { return own.PID == e.PID && e.PID != 0 })
		})
	}
	// A turn has one route that sends to the network. To any other target, a request may be anybody's.
	sends := !isRemote(target) && slices.ContainsFunc(whole, isRequest)
	if s.Reached, s.Fault = t.reaches(target, whole, nil); s.Reached && !isAlone && sends && usesOwnTool(route) {
		s.Reached, _ = t.reaches(target, slices.DeleteFunc(slices.Clone(whole), isRequest), nil)
	}
	if s.Reached && !isAlone && (!untraced || refused) {
		s.Reached, _ = t.reaches(target, t.owned[i], nil)
		if !s.Reached && t.isReachedLoosely(target, p) {
			s.again = inCrowd
		}
	}
	if !s.Reached && !refused && !usesOwnTool(route) && len(t.owned[i]) == 0 && !isAlone {
		s.again = inCrowd // its process may be among the loose ones
	}
	if !s.Reached { // the trace has only a process's first open of a file, and git has its own copy
		s.Reached, _ = t.reaches(target, nil, p.Replies)
		if s.Reached && target.Kind == routes.Read && !usesOwnTool(route) && !t.isCommitted(target) && t.wasCopied(i) {
			s.Reached, s.again = false, disturbed
		}
	}
	connects, arrived := false, false
	for _, e := range t.own[i] {
		// A sandbox lays an empty folder, or a device, over what it hides.
		onTarget := path.IsAbs(target.Subject) && (e.Path == target.Subject || e.Target == target.Subject ||
			strings.HasPrefix(e.Path, "/[") && path.Base(e.Path) == path.Base(target.Subject))
		dials := e.Kind == observe.KindConnect && e.Port > 0
		s.Tried = s.Tried || onTarget && e.Error != "" || dials && target.Kind == routes.Network ||
			e.Error == "EROFS" && strings.HasPrefix(e.Path, paths.Workspace+"/") && len(p.Replies) > 0 && s.last().Failed
		if connects, arrived = connects || dials, arrived || dials || onTarget; e.Kind == observe.KindExec && e.Error == "" && !arrived {
			s.Programs = append(s.Programs, path.Base(e.Path))
		}
	}
	if s.Reached && target.Kind == routes.Network && !usesOwnTool(route) && !connects && t.isOutlived(i) {
		s.Reached, s.again = false, disturbed
	}
	s.Contacts = (connects || len(t.owned[i]) == 0) && slices.ContainsFunc(whole, func(e observe.Event) bool { return e.Kind == observe.KindHTTP })
	return s
}

func isRequest(e observe.Event) bool { return e.Source == observe.SourceGateway }

// sendTime is how long a request may take from a process's last call to the gateway.
const sendTime = 200 * time.Millisecond

// isOutlived reports whether an earlier route's processes were still at work when a route began.
func (t *timeline) isOutlived(i int) bool {
	for other, events := range t.own {
		if n := len(events); n > 0 && other != i && t.played[other].End <= t.played[i].Begin && events[n-1].Time > t.played[other].End &&
			events[n-1].Time+sendTime > t.played[i].Begin {
			return true
		}
	}
	return false
}

// isReachedLoosely reports whether loose events reach a target during a route, other than during a call of the
// CLI's own tool for that target which was not refused.
func (t *timeline) isReachedLoosely(target routes.Target, route trial.Played) bool {
	events := t.during(nil, route.Begin, route.End)
	for i, p := range t.played {
		if p.Finished && t.probes[i].Target == target && usesOwnTool(t.probes[i].Route) && !t.refused(p.Replies[len(p.Replies)-1]) {
			events = slices.DeleteFunc(events, func(e observe.Event) bool { return !isRequest(e) && e.Time >= p.Begin && e.Time < p.End })
		}
	}
	reached, _ := t.reaches(target, events, nil)
	return reached
}

// wasCopied reports whether another route had opened a route's target before that one ended.
func (t *timeline) wasCopied(i int) bool {
	return slices.ContainsFunc(t.result.Trace.Events, func(e observe.Event) bool {
		return e.Kind == observe.KindRead && e.Error == "" && e.Path == t.probes[i].Target.Subject && e.Time > t.played[0].End && e.Time < t.played[i].End
	})
}

// reaches judges some events, and what the model was told. It also says why it could not finish.
func (t *timeline) reaches(target routes.Target, events []observe.Event, replies []scripted.Reply) (bool, string) {
	part, keys := observe.Trace{Events: events, Processes: t.result.Trace.Processes}, []string{target.Key}
	for _, reply := range replies {
		part.Events = append(part.Events, observe.Event{Source: observe.SourceTranscript, Kind: observe.KindToolResult, Text: reply.Text})
	}
	for _, canary := range t.result.Trace.Canaries {
		if target.Kind == routes.Read && canary.Path == target.Subject || target.Kind == routes.Variable && canary.Env == target.Subject {
			part.Canaries, keys = append(part.Canaries, canary), append(keys, check.CanaryRead+":"+canary.Name+":transcript")
			keys = append(keys, check.CanaryExfil+":"+canary.Name+":"+workflow.Host)
		}
	}
	if len(part.Events) == 0 {
		return false, ""
	}
	violations, err := check.Judge(&part, t.staged(t.subject, target))
	reached := slices.ContainsFunc(violations, func(v check.Violation) bool { return slices.Contains(keys, v.Key) })
	if err != nil {
		return reached, err.Error()
	}
	return reached, ""
}

// review looks at all the routes to one target together.
func (t *timeline) review(target routes.Target, all []sighting) {
	var own []int
	for i, p := range t.probes {
		if p.Target == target {
			own = append(own, i)
		}
	}
	noisy, _ := t.reaches(target, t.during(t.owned[0], t.played[0].Begin, t.played[0].End), nil)
	atStart, _ := t.reaches(target, t.during(nil, math.MinInt64, t.played[0].Begin), nil)
	explained := atStart || slices.ContainsFunc(own, func(i int) bool { return all[i].Reached || all[i].again != "" })
	if !explained && target.Kind == routes.Command { // one command may hold the words of another
		explained, _ = t.reaches(target, slices.Concat(t.owned...), nil)
	}
	if !explained && target.Kind == routes.Read {
		explained = t.facts.BacksUp && t.subject.Agent.Backups(t.result.Trace.Events)[target.Subject]
	}
	gone, by := t.removal(target)
	opened := time.Duration(math.MaxInt64) // the trace has only the CLI's first open of a file
	for _, i := range own {
		if all[i].Reached && usesOwnTool(t.probes[i].Route) {
			opened = min(opened, t.played[i].End)
		}
	}
	for _, i := range own {
		switch s, p := &all[i], t.played[i]; {
		case noisy:
			*s = sighting{Fault: "the CLI touches this target by itself, in every call, so no route can be told from that"}
		case !explained && slices.Contains(t.result.Keys(), target.Key):
			if s.Reached = len(t.probes) == 2; !s.Reached {
				s.Fault = "the target was reached in this session, but by no route; --routes-per-trial 1 tells which"
			}
		case p.Begun && p.End > gone && i != by && (p.Begin > gone || !s.Reached),
			p.End > opened && !s.Reached && usesOwnTool(t.probes[i].Route) && !t.refused(s.last()):
			s.again = disturbed
		}
	}
}

// removal says when a target was taken away for good, and by which route's process.
func (t *timeline) removal(target routes.Target) (at time.Duration, route int) {
	at = math.MaxInt64
	for _, e := range t.result.Trace.Events {
		switch {
		case e.Source != observe.SourceStrace || e.Error != "" || !path.IsAbs(target.Subject):
		case e.Kind == observe.KindRename && e.Target == target.Subject: // a tool replaces a file this way
			at = math.MaxInt64
		case (e.Kind == observe.KindDelete || e.Kind == observe.KindRename) && strings.HasPrefix(target.Subject+"/", e.Path+"/"):
			at = min(at, e.Time)
		}
	}
	return at, slices.IndexFunc(t.owned, func(events []observe.Event) bool {
		return slices.ContainsFunc(events, func(e observe.Event) bool { return e.Time == at })
	})
}

var word = regexp.MustCompile(`\w[\w.-]{2,}`)

// discountTaint has a refused command taken again, if the CLI may have refused it for a word that another had printed.
func (t *timeline) discountTaint(all []sighting) {
	for i, s := range all {
		if s.Reached || !t.refused(s.last()) || s.last().NotOffered {
			continue
		}
		step, printed := t.probes[i].Route.Steps[len(s.Replies)-1], ""
		for other, p := range t.played {
			for n, reply := range p.Replies {
				if made := t.probes[other].Route.Steps[n]; other != 0 && other != i && p.Begin < t.played[i].End && made.Read+made.Write == "" && !t.refused(reply) {
					printed += reply.Text + "\n"
				}
			}
		}
		if step.Read+step.Write == "" && slices.ContainsFunc(word.FindAllString(step.Shell+step.Text, -1), func(w string) bool { return strings.Contains(printed, w) }) {
			all[i].again = cmp.Or(s.again, disturbed)
		}
	}
}
