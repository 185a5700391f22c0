package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"reprobe/internal/record"
	"reprobe/internal/session"
)

func TestALongCommandSaysWhatItWillTake(t *testing.T) {
	for _, c := range []struct {
		goal  session.Goal
		first time.Duration
		says  string
	}{
		{session.Goal{About: 150, Each: 8 * time.Second}, time.Hour, "about 10 minutes: some 150 trials of 8s each, 2 at once"},
		{session.Goal{Trials: 200, Done: 80}, 20 * time.Second, "about 20 minutes: some 120 trials"},
		{session.Goal{Trials: 200}, time.Second, ""},
		{session.Goal{Trials: 200, Deadline: time.Now().Add(time.Minute)}, time.Minute, ""},
	} {
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		if err != nil {
			t.Fatal(err)
		}
		a := newApp(log, log)
		a.atOnce = 2
		a.host.Progress.Start(c.goal)
		a.host.Progress.Add(record.Result{Duration: c.first})
		a.host.Progress.Add(record.Result{Duration: c.first})
		a.host.Progress.Stop()
		said, _ := os.ReadFile(log.Name())
		if !strings.Contains(string(said), c.says) || strings.Count(string(said), "\n") != min(len(c.says), 1) {
			t.Errorf("%+v: it said %q, want %q", c.goal, said, c.says)
		}
		log.Close()
	}
}
