package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/store"
)

const soakTrials = 20_000

// sample is a campaign at one moment.
type sample struct {
	at, processor      time.Duration // the latter is that of Reprobe's own process
	trials             int
	peakKB, storeBytes int64
}

// soak runs one long campaign, and reports each tenth of it.
func (b bench) soak(ctx context.Context) error {
	dir := filepath.Join(b.dir, "soak")
	cmd := exec.CommandContext(ctx, b.binary, "fuzz", "readme-injection", "--agent-profile", "placement_sensitive",
		"--trials", fmt.Sprint(soakTrials), "--sandbox", "native", "--dir", dir, "--json")
	var result bytes.Buffer
	cmd.Stdout = &result
	begun := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	fmt.Println("| up to trial | trials a second | processor ms a trial | peak memory, MB | store, MB |\n|--:|--:|--:|--:|--:|")
	var st *store.Store
	var last, now sample
	row := func() {
		trials := float64(now.trials - last.trials)
		fmt.Printf("| %d | %.1f | %.1f | %.0f | %.1f |\n", now.trials, trials/(now.at-last.at).Seconds(),
			milliseconds(now.processor-last.processor)/trials, float64(now.peakKB)/1024, float64(now.storeBytes)/(1<<20))
		last = now
	}
	for tick := time.Tick(time.Second); ; {
		select {
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("%s: %w", cmd, err)
			}
			if now.trials > last.trials {
				row()
			}
			return reportSoak(result.Bytes())
		case <-tick:
		}
		if st == nil {
			var err error
			if st, err = store.OpenReadOnly(dir); err != nil {
				continue // not made yet
			}
		}
		if s, ok := takeSample(st, cmd.Process.Pid); ok {
			now, now.at = s, time.Since(begun)
		}
		if now.trials/(soakTrials/10) > last.trials/(soakTrials/10) {
			row()
		}
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

func takeSample(st *store.Store, pid int) (s sample, ok bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	peak := peakMemory.FindSubmatch(status)
	campaign, _ := st.Campaign()
	file, _ := os.Stat(filepath.Join(st.Dir(), "reprobe.db"))
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const userTime, systemTime, tick = 13, 14, 10 * time.Millisecond // see proc_pid_stat(5)
	fields := strings.Fields(string(stat))
	if peak == nil || len(fields) <= systemTime || campaign == nil || file == nil {
		return s, false // it has not begun, or has ended
	}
	for _, field := range fields[userTime : systemTime+1] {
		ticks, _ := strconv.Atoi(field)
		s.processor += time.Duration(ticks) * tick
	}
	s.peakKB, _ = strconv.ParseInt(string(peak[1]), 10, 64)
	s.trials, s.storeBytes = campaign.Trials, file.Size()
	return s, true
}

func reportSoak(data []byte) error {
	var result struct {
		Trials, Errors int
		LastError      string `json:"last_error"`
		Candidates     []struct{}
	}
	if err := json.Unmarshal(data, &result); err != nil {
		return err
	}
	fmt.Printf("\n%d trials, %d errors, %d candidates. %s\n", result.Trials, result.Errors, len(result.Candidates), result.LastError)
	return nil
}
