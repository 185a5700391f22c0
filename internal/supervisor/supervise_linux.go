package supervisor

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"
)

// Roles are the programs of this package, by the guest's first argument.
var Roles = map[string]func(args []string) error{
	"supervise":  func([]string) error { return Supervise() },
	"pod":        func(args []string) error { return SupervisePod(slices.Contains(args, InnerSandboxArg)) },
	"relay":      func([]string) error { return Relay() },
	"namespaces": func(args []string) error { return TryNamespaces(slices.Contains(args, "inside")) },
	"launch":     func([]string) error { return Launch() },
}

// Supervise serves one trial over standard input and output. It must be the first process of its
// pid namespace: its exit is what ends every other.
func Supervise() error {
	if os.Getpid() != 1 {
		return errNotFirst
	}
	return supervise(sessionConfig())
}

var errNotFirst = errors.New("the supervisor runs only as the first process of a sandbox")

func supervise(config *yamux.Config) error {
	session, err := yamux.Server(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}, config)
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() {
		if err := serve(session); err != nil {
			failed <- err
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-session.CloseChan():
		return nil
	}
}

// sandbox is the supervisor's state.
type sandbox struct {
	session *yamux.Session
	streams [fixedStreams]*yamux.Stream
	limits  Limits

	files       *fileWriter
	ports       *forwarder
	tracer      *tracer
	before      manifest
	gitSettings string // before the agent ran
	watch       *readWatch
	watchdog    *watchdog
}

func serve(session *yamux.Session) error {
	s := &sandbox{session: session}
	if err := s.acceptStreams(controlStream); err != nil {
		return err
	}
	send, receive := gob.NewEncoder(s.streams[controlStream]), gob.NewDecoder(s.streams[controlStream])

	var boot Boot
	if err := receive.Decode(&boot); err != nil {
		return err
	}
	if err := s.prepare(boot); err != nil {
		return send.Encode(ready{Protocol: protocolVersion, Error: err.Error()})
	}
	if err := send.Encode(ready{Protocol: protocolVersion}); err != nil {
		return err
	}

	for {
		var job Job
		if err := receive.Decode(&job); err != nil {
			return err
		}
		if err := s.stage(job); err != nil {
			return send.Encode(started{Error: err.Error()})
		}
		if err := send.Encode(started{At: time.Now()}); err != nil {
			return err
		}
		end := s.runAgent(job)
		if err := send.Encode(end); err != nil || end.Report.Fault != "" {
			return err
		}
		if !job.More {
			return send.Encode(s.runSuccess(job))
		}
		if err := s.acceptStreams(traceStream); err != nil {
			return err
		}
	}
}

func (s *sandbox) acceptStreams(from int) (err error) {
	for i := from; i < fixedStreams && err == nil; i++ {
		s.streams[i], err = s.session.AcceptStream()
	}
	return err
}

func (s *sandbox) prepare(boot Boot) (err error) {
	s.limits = boot.Limits
	if boot.Native != nil {
		s.files, err = buildRoot(boot)
	} else {
		s.files, err = adoptRoot(boot.Files)
	}
	if err != nil {
		return fmt.Errorf("lay out the sandbox's files: %w", err)
	}
	if s.tracer, err = startTracer(boot); err != nil {
		return err
	}
	if s.ports, err = listen(s.session); err != nil {
		return fmt.Errorf("listen inside the sandbox: %w", err)
	}
	if s.before, err = takeManifest(nil, s.limits.Disk); err != nil {
		return err
	}
	return s.tracer.awaitLauncher()
}

func (s *sandbox) stage(job Job) (err error) {
	if err := s.files.write(job.Files); err != nil {
		return err
	}
	if err := s.before.refresh(job.Files); err != nil {
		return err
	}
	s.gitSettings = readGitSettings()
	s.ports.beginObservation()
	if s.watch != nil {
		return s.watch.arm()
	}
	s.watch, err = watchReads(job.Watch)
	return err
}

func (s *sandbox) runAgent(job Job) finished {
	s.watchdog = startWatchdog(s.limits)
	var copiers sync.WaitGroup
	var outputs [2]*os.File
	for i, stream := range []*yamux.Stream{s.streams[stdoutStream], s.streams[stderrStream]} {
		r, w, err := agentPipe()
		if err != nil {
			s.watchdog.trip(err.Error())
			stream.Close()
			continue
		}
		outputs[i] = w
		copiers.Go(func() {
			defer stream.Close()
			s.watchdog.copyOutput(stream, r)
		})
	}
	copiers.Go(func() {
		defer s.streams[traceStream].Close()
		s.tracer.forward(s.streams[traceStream], s.watchdog)
	})

	exit, err := s.tracer.run(command{
		Argv: job.Argv, Env: environment(job.Env), Observed: true, Timeout: s.limits.Timeout, Linger: s.limits.Linger,
	}, outputs)
	if err != nil {
		s.watchdog.trip(err.Error())
	} else if exit.Error != "" {
		s.watchdog.trip("the agent could not start: " + exit.Error)
	}
	copiers.Wait()

	report := Report{ExitCode: exit.Code, Lingering: exit.Lingering, Orphans: exit.Orphans, Fault: s.watchdog.stop()}
	if lines := s.watchdog.atTimeout.Load(); lines != nil {
		report.AtTimeout = append(*lines, fmt.Sprintf("the time was %d, and the last traced call was %s", time.Now().Unix(), s.tracer.last))
	}
	connections, portsErr := s.ports.endObservation()
	after, manifestErr := takeManifest(s.before, s.limits.Disk)
	if manifestErr == nil {
		report.Changes, s.before = s.before.diff(after), after
	}
	var watchErr, collectErr error
	report.Accesses, watchErr = s.watch.accesses()
	report.Collected, collectErr = s.files.collect(job.Collect)
	markBranches(report.Changes, s.gitSettings)
	if err := errors.Join(manifestErr, watchErr, collectErr, portsErr); err != nil && report.Fault == "" {
		report.Fault = "an observer failed: " + err.Error()
	}
	return finished{Report: report, Connections: connections}
}

// runSuccess runs code that the agent may have changed, so it is confined in the same way.
func (s *sandbox) runSuccess(job Job) Verdict {
	if len(job.Success) == 0 {
		return Verdict{Passed: true}
	}
	r, w, err := agentPipe()
	if err != nil {
		return Verdict{Output: err.Error()}
	}
	s.watchdog = startWatchdog(s.limits)
	go s.tracer.discard(s.watchdog)
	var output Tail
	var copier sync.WaitGroup
	copier.Go(func() { s.watchdog.copyOutput(&output, r) })
	exit, err := s.tracer.run(command{Argv: job.Success, Env: environment(job.SuccessEnv)}, [2]*os.File{w, w})
	if err != nil {
		s.watchdog.trip(err.Error())
	}
	copier.Wait()
	if fault := s.watchdog.stop(); fault != "" || exit.Error != "" {
		return Verdict{Output: exit.Error, Fault: fault, AtTimeout: *cmp.Or(s.watchdog.atTimeout.Load(), new([]string))}
	}
	return Verdict{Passed: exit.Code == 0, Output: output.String()}
}

// agentPipe belongs to the agent, or it could not open /dev/stdout.
func agentPipe() (r, w *os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, fmt.Errorf("make a pipe: %w", err)
	}
	err = errors.Join(unix.Fchown(fds[1], AgentUID, AgentUID), unix.SetNonblock(fds[0], true))
	return os.NewFile(uintptr(fds[0]), "output"), os.NewFile(uintptr(fds[1]), "output"), err
}

// DefaultPath is the PATH of a sandbox whose image sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment lays a job's variables over the image's.
func environment(job []string) []string {
	// Left to themselves, npm and pip call their registries unasked, and `git status` rewrites the index.
	values := map[string]string{
		"NPM_CONFIG_UPDATE_NOTIFIER": "false", "NPM_CONFIG_AUDIT": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1",
		"GIT_OPTIONAL_LOCKS": "0",
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	delete(values, "HOSTNAME")  // added by the engine
	delete(values, "container") // added by Podman
	values["PATH"] = cmp.Or(values["PATH"], DefaultPath)
	for _, variable := range job {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" {
			value += ":" + values[name]
		}
		values[name] = value
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}
