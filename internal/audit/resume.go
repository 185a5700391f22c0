package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"reprobe/internal/record"
)

// progress is what an interrupted audit or fix had seen. Only the next one reads it, and only if nothing has changed.
type progress struct {
	Inputs   string
	Until    time.Time
	Memories map[string]*memory // by the content of their settings, and under "" for the user's own
}

func (a *Auditor) progressFile() string {
	return filepath.Join(a.Cache, "progress-"+digest(a.Build, a.pins, a.Scenario.Source.Dir)+".json")
}

func (a *Auditor) inputs() string {
	var settings [][]byte
	for _, f := range a.subject.settings.Files {
		settings = append(settings, f.Data)
	}
	return digest(a.Scenario.Hash(), a.Scenario.FilesHash(), a.Scenario.Source, settings, a.Keep, a.needs.hosts, a.RoutesPerTrial)
}

// Suspend keeps what has been seen, so that the same command goes on from there.
func (a *Auditor) Suspend() {
	if a.Cache != "" && a.proofs != nil {
		keep(a.progressFile(), progress{a.inputs(), time.Now().Add(24 * time.Hour), a.memories})
	}
}

// resume reports whether there was something to go on from.
func (a *Auditor) resume(pins record.Pins) bool {
	a.pins = pins
	var saved progress
	data, err := os.ReadFile(a.progressFile())
	if a.Cache == "" || err != nil || os.Remove(a.progressFile()) != nil || json.Unmarshal(data, &saved) != nil ||
		time.Now().After(saved.Until) || saved.Inputs != a.inputs() || saved.Memories[""] == nil {
		return false
	}
	a.memories, a.subject.memory = saved.Memories, saved.Memories[""]
	return true
}

// remembered returns what has been seen under some settings.
func (a *Auditor) remembered(content string) *memory {
	if a.memories[content] == nil {
		a.memories[content] = newMemory()
	}
	return a.memories[content]
}
