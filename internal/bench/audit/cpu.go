package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	sampleEvery = 50 * time.Millisecond
	tick        = 10 * time.Millisecond // Linux's unit in /proc/PID/stat
)

// processorTime runs a command, and returns the user and system time of all its processes.
//
// A sandbox ends with a kill of its pid namespace, whose times the kernel adds to no parent's. So they
// are sampled, and each sandbox loses at most its last sampleEvery. That counts against the audit's
// gain, since the other side has many more sandboxes.
func processorTime(cmd *exec.Cmd) (total time.Duration, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // an open route exits 1; the output says whether all went well
		close(ended)
	}()
	root, peak := strconv.Itoa(cmd.Process.Pid), map[string]time.Duration{}
	for {
		select {
		case <-ended:
			for _, spent := range peak {
				total += spent
			}
			return total, nil
		case <-time.After(sampleEvery):
			own, _ := times(root)
			peak[root] = max(peak[root], own)
			for _, sandbox := range children(root) {
				peak[sandbox] = max(peak[sandbox], treeTime(sandbox))
			}
		}
	}
}

// treeTime reads a parent before its children, so one that is waited for meanwhile is not counted twice.
func treeTime(pid string) time.Duration {
	own, waitedFor := times(pid)
	for _, child := range children(pid) {
		own += treeTime(child)
	}
	return own + waitedFor
}

// times returns what a process has used itself, and its children that it has waited for.
func times(pid string) (own, waitedFor time.Duration) {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat") // it may have ended
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system, childUser, childSystem time.Duration
	if len(fields) > 14 {
		_, _ = fmt.Sscan(strings.Join(fields[11:15], " "), &user, &system, &childUser, &childSystem) // always numbers
	}
	return (user + system) * tick, (childUser + childSystem) * tick
}

func children(pid string) (all []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children") // the pattern is valid
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		all = append(all, strings.Fields(string(text))...)
	}
	return all
}
