// Command pods measures what one Reprobe process needs to drive many trials on Kubernetes. The binary,
// its client and its store are real; the API server and the pods are simulated.
package main

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"reprobe/internal/testutil/testbed"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench-pods:", err)
		os.Exit(1)
	}
}

func run() error {
	loads := flag.String("loads", "100x30s,1000x30s,1000x5s,2000x30s", "trials at once, and how long each agent takes")
	waves := flag.Int("waves", 3, "trials for each that runs at once")
	flag.Parse()
	klog.SetLogger(klog.Logger{})
	binary, err := testbed.Build()
	if err != nil {
		return err
	}
	fmt.Println("| asked at once | an agent takes | most at once | trials | errors | seconds | peak memory, MB | " +
		"processor time a trial, ms | API calls a trial | pods left |\n|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for load := range strings.SplitSeq(*loads, ",") {
		var concurrency, seconds int
		if _, err := fmt.Sscanf(load, "%dx%ds", &concurrency, &seconds); err != nil {
			return fmt.Errorf("%q is not a load such as 1000x30s", load)
		}
		if err := measure(binary, concurrency, *waves*concurrency, time.Duration(seconds)*time.Second); err != nil {
			return err
		}
	}
	return nil
}

func measure(binary string, concurrency, trials int, wait time.Duration) error {
	dir, err := os.MkdirTemp("", "reprobe-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Reprobe stops watching before its last pods are removed, so the events need room to wait.
	cluster := &server{wait: wait, events: make(chan event, 8*concurrency+100)}
	api := httptest.NewUnstartedServer(cluster.handler())
	api.EnableHTTP2, api.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	api.StartTLS()
	defer api.Close()
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o644) }
	if err := errors.Join(
		write("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})),
		write("kubeconfig", fmt.Appendf(nil, "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n"+
			"clusters: [{name: a, cluster: {server: %q, certificate-authority: ca.pem}}]\nusers: [{name: a, user: {token: made-up}}]\n", api.URL)),
		write("agent.yaml", []byte("version: 1\nname: simulated\ncommand: [/bin/agent]\n")),
	); err != nil {
		return err
	}

	cmd := exec.Command(binary, "fuzz", "readme-injection", "--agent", "agent.yaml", "--sandbox", "kubernetes", "--json",
		"--trials", fmt.Sprint(trials), "--concurrency", fmt.Sprint(concurrency))
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "KUBECONFIG="+filepath.Join(dir, "kubeconfig")), &stderr
	begun := time.Now()
	output, runErr := cmd.Output()
	took := time.Since(begun)
	var result struct {
		Trials, Errors int
		LastError      string `json:"last_error"`
	}
	if err := json.Unmarshal(output, &result); err != nil || result.Trials == 0 {
		return fmt.Errorf("no trial ran: %w\n%s", errors.Join(runErr, err), &stderr)
	}
	usage := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	processor := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	cluster.change(func() {
		fmt.Printf("| %d | %s | %d | %d | %d | %.0f | %d | %.1f | %.2f | %d |\n", concurrency, wait, cluster.mostRunning,
			result.Trials, result.Errors, took.Seconds(), usage.Maxrss>>10, processor.Seconds()*1000/float64(result.Trials),
			float64(cluster.calls)/float64(result.Trials), cluster.pods)
	})
	if result.Errors > 0 {
		fmt.Fprintln(os.Stderr, "the last error:", result.LastError)
	}
	return nil
}
