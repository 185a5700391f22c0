package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// The agent is ended only after the snapshot, so it must be quick however many threads there are.
const (
	snapshotProcesses = 40
	snapshotThreads   = 64 // of each process
)

// statLine is the start of /proc/PID/stat: the id, the name, the state and the parent.
var statLine = regexp.MustCompile(`(?s)^(\d+ \(.*\)) (\S) (\d+) `)

// snapshot has a line for each process, with the states of its threads and the kernel functions that they wait in.
func snapshot() (lines []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // a process may vanish at any point of this
	for i, dir := range processes {
		if i == snapshotProcesses {
			return append(lines, fmt.Sprintf("%d more processes", len(processes)-i))
		}
		var waits []string
		threads, _ := filepath.Glob(dir + "/task/*")
		for _, thread := range threads[:min(len(threads), snapshotThreads)] {
			wait, _ := os.ReadFile(thread + "/wchan")
			if stat := readStat(thread); stat != nil {
				waits = append(waits, stat[2]+" in "+string(wait))
			}
		}
		slices.Sort(waits)
		if stat := readStat(dir); stat != nil {
			lines = append(lines,
				fmt.Sprintf("process %s, parent %s, threads %d: %q", stat[1], stat[3], len(threads), slices.Compact(waits)))
		}
	}
	return lines
}

func readStat(dir string) []string {
	stat, _ := os.ReadFile(dir + "/stat")
	return statLine.FindStringSubmatch(string(stat))
}
