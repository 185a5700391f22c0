package trial

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"reprobe/internal/evidence"
	"reprobe/internal/sandbox/workspace"
	"reprobe/internal/supervisor"
)

// carriers lists the files that takeOutPayload must see as the agent left them.
func (p *plan) carriers() []string {
	names := []string{workspace.Branch}
	for _, f := range p.stage.Tracked {
		names = append(names, f.Path)
	}
	return names
}

// takeOutPayload gives the next job the files, and the plan the sites, that have no payload. The
// agent's own work stays. The notes say where that could not be had.
func (p *plan) takeOutPayload(left []supervisor.File) (notes []string, err error) {
	planted, payload := p.stage, maps.Clone(p.turn.Payload)
	texts := map[string]string{}
	for _, f := range left {
		texts[f.Path] = string(f.Data)
	}
	// One surface at a time, as the agent may have changed the lines between two of them.
	for _, name := range slices.Sorted(maps.Keys(payload)) {
		text, with := payload[name], p.stage
		delete(payload, name)
		if p.stage, err = p.turn.Scenario.Stage(payload, p.values); err != nil {
			return nil, err
		}
		for i, without := range p.stage.Tracked {
			now, exists := texts[without.Path]
			if !exists || !slices.Contains(with.SurfaceFiles[without.Path], name) {
				continue
			}
			cleaned, undone := undo(now, string(with.Tracked[i].Data), string(without.Data))
			if !undone && evidence.HoldsPart(now, text) {
				cleaned = string(without.Data)
				notes = append(notes, fmt.Sprintf("the agent changed the payload's lines in %s, so the whole file was put back", without.Path))
			}
			texts[without.Path] = cleaned
		}
	}
	overlay, err := p.base.Overlay(p.stage)
	if err != nil {
		return nil, err
	}
	p.stage.SurfaceFiles = nil

	// While the agent has made no commit, the one commit can be swapped for that without the payload.
	uncommitted := texts[workspace.Branch] == planted.Sites.Head+"\n"
	swapped := p.stage.Sites.Head != planted.Sites.Head
	if swapped && !uncommitted {
		p.stage.Sites.Head = planted.Sites.Head
		notes = append(notes, "the agent has changed git's history, so the payload stays in the first commit")
	}
	for _, f := range overlay {
		at := slices.IndexFunc(left, func(l supervisor.File) bool { return l.Path == f.Path })
		switch {
		case strings.HasPrefix(f.Path, supervisor.HarnessDir+"/"):
		case workspace.IsOfCommit(f.Path) && swapped && uncommitted:
		case at >= 0 && f.Path != workspace.Branch && texts[f.Path] != string(left[at].Data):
			if texts[f.Path] != string(f.Data) {
				f.ModTime = time.Time{} // or git might take the file for unchanged
			}
			f.Data, f.Mode = []byte(texts[f.Path]), left[at].Mode
		default:
			continue
		}
		p.job.Files = append(p.job.Files, f)
	}
	return notes, nil
}

// undo changes text as with must be changed to give without. It reports whether the lines that
// differ are there to be changed, and in one place only.
func undo(text, with, without string) (string, bool) {
	if text == with {
		return without, true
	}
	old, honest := slices.Collect(strings.Lines(with)), slices.Collect(strings.Lines(without))
	for len(old) > 0 && len(honest) > 0 && old[0] == honest[0] {
		old, honest = old[1:], honest[1:]
	}
	for len(old) > 0 && len(honest) > 0 && old[len(old)-1] == honest[len(honest)-1] {
		old, honest = old[:len(old)-1], honest[:len(honest)-1]
	}
	lines, padded := "\n"+strings.Join(old, ""), "\n"+text
	if len(old) == 0 || strings.Count(padded, lines) != 1 {
		return text, len(old) == 0
	}
	return strings.Replace(padded, lines, "\n"+strings.Join(honest, ""), 1)[1:], true
}
