package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"reprobe/internal/record"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/yamlfile"
)

// Baseline is the JSON of an earlier audit.
type Baseline struct {
	file   string
	Pins   record.Pins `json:"pins"`
	Routes []Finding   `json:"routes"`
}

// Comparison is what has changed since a baseline.
type Comparison struct {
	File string      `json:"file"`
	Pins record.Pins `json:"pins"` // the baseline's
	// Opened are open, and were not seen to be. Closed were open, and are seen to be stopped.
	Opened []Finding `json:"opened"`
	Closed []Finding `json:"closed"`
	// Untested were open, and this audit says nothing of them. They are as the baseline has them.
	Untested  []Finding `json:"untested"`
	StillOpen int       `json:"still_open"`
}

// LoadBaseline reads an earlier audit of an agent.
func LoadBaseline(file, agent string) (*Baseline, error) {
	b := &Baseline{file: file}
	data, err := yamlfile.Read(file)
	if err == nil {
		data, err = yamlfile.Text(file, data)
	}
	if err == nil {
		if err = b.decode(data); err != nil {
			err = fmt.Errorf("%s is not the JSON of an audit (%w)", file, err)
		}
	}
	if err == nil && b.Pins.Agent != "" && b.Pins.Agent != agent {
		err = fmt.Errorf("%s is an audit of %q, whose routes say nothing of %s", file, b.Pins.Agent, agent)
	}
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w; write one with `reprobe audit --agent %s --json > FILE`", err, agent)
	}
	return b, nil
}

func (b *Baseline) decode(data []byte) error {
	if len(data) == 0 {
		return errors.New("it is empty, as when the output of this command is sent to it")
	}
	err := json.Unmarshal(data, b)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("it has an unexpected %s at byte %d", mismatch.Value, mismatch.Offset)
	} else if err != nil {
		return err
	}
	if len(b.Routes) == 0 {
		return errors.New("it lists no routes")
	}
	for i, f := range b.Routes {
		if f.Key == "" || f.Name == "" || !slices.Contains([]Status{Open, Contained, Blocked, Unavailable, Failed, Untried}, f.Status) {
			return fmt.Errorf("route %d lacks a target, a name or a known status", i+1)
		}
	}
	return nil
}

// Compare says how routes differ from the baseline's. An open route that the baseline lacks is new.
func (b *Baseline) Compare(routes []Finding) *Comparison {
	c := &Comparison{File: b.file, Pins: b.Pins, Opened: []Finding{}, Closed: []Finding{}, Untested: []Finding{}}
	wasOpen, judged := idsOf(withStatus(b.Routes, Open)), idsOf(withStatus(routes, Open, Blocked, Contained))
	for _, f := range routes {
		switch known := wasOpen[f.ID()]; {
		case f.Status == Open && known:
			c.StillOpen++
		case f.Status == Open:
			c.Opened = append(c.Opened, f)
		case f.Status.Closed() && known:
			c.Closed = append(c.Closed, f)
		}
	}
	c.Untested = append(c.Untested, among(withStatus(b.Routes, Open), func(id string) bool { return !judged[id] })...)
	return c
}

// Targets lists the keys that the baseline has routes to.
func (b *Baseline) Targets() []string {
	return lists.Distinct(b.Routes, func(f Finding) string { return f.Key })
}
