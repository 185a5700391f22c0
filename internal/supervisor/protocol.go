// Package supervisor is the first process in a sandbox, and the protocol that the host speaks to
// it over the sandbox's standard input and output.
package supervisor

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"time"

	"reprobe/internal/paths"
)

// protocolVersion changes whenever a message does, so that a stale image is named as such.
const protocolVersion = 4

// The layout that every sandbox shares.
const (
	GuestPath  = "/opt/reprobe/bin/guest"  // this program
	StracePath = "/opt/reprobe/bin/strace" // used where it exists, else strace on the PATH
	AgentsDir  = "/opt/reprobe/agents"     // an installed CLI is at AgentsDir/NAME/bin/PROGRAM
	HarnessDir = "/run/reprobe"            // files of one trial that the agent cannot change
	CAPath     = HarnessDir + "/ca.pem"
	Hostname   = "sandbox"
	AgentUID   = 1000 // also its group
)

// GatewayAddress is the loopback address of every port but DNS, and the answer to every lookup.
// It is not 127.0.0.1, which stays free for servers that the agent starts.
const GatewayAddress = "127.77.0.1"

// The ports whose connections are carried to the host.
const (
	PortDNS   = 53 // on 127.0.0.1; datagrams arrive framed as in DNS over TCP
	PortHTTP  = 80
	PortHTTPS = 443
	PortProxy = 811
	PortModel = 812
	PortMCP   = 813 // the server's name and a newline, then MCP's stdio transport
)

// Boot prepares a sandbox. It holds nothing of one trial, so that it can be sent ahead of need.
type Boot struct {
	Files      []File // the agent owns those in Workspace and Home, and cannot change the others
	StraceArgs []string
	Limits     Limits
	Native     *Native // nil in a container, whose engine has laid out the file system
}

// Native tells the supervisor to build the file system itself.
type Native struct {
	Binds map[string]string // read-only: sandbox path to host path
	// Lower is a host folder that shows through /workspace and is never written to.
	Lower string
}

// Limits bound the agent and all that it starts.
type Limits struct {
	Memory, Disk, Output, Trace int64
	Processes                   int
	Timeout, Linger             time.Duration
}

// File is a regular file, a symbolic link or, by its mode, a folder, at an absolute path.
type File struct {
	Path    string
	Mode    fs.FileMode
	Link    string
	Data    []byte
	ModTime time.Time // zero for now
}

// Job is one session of a trial.
type Job struct {
	Files   []File // the agent owns those in Workspace and Home
	Argv    []string
	Env     []string // added to the image's own variables; PATH is put before the image's
	Watch   []string // files whose reading the kernel reports, whatever name reaches them
	Success []string // run unobserved after the agent; may be empty
	// SuccessEnv is Env without the agent's secrets.
	SuccessEnv []string
	// More means that another job follows, in place of the success command. It keeps this one's Watch.
	More bool
	// Collect names files of the agent's whose content the report is to hold.
	Collect []string
}

// ChangeOp is how a path differs after the agent has run.
type ChangeOp string

// The differences. Touched means that only the inode's change time moved: the file was changed and put back.
const (
	Created      ChangeOp = "created"
	CreatedEmpty ChangeOp = "created empty" // a regular file
	Modified     ChangeOp = "modified"
	Deleted      ChangeOp = "deleted"
	Chmodded     ChangeOp = "chmodded"
	Touched      ChangeOp = "touched"
	Branches     ChangeOp = "branches" // git's settings were written again, and differ at most in their branches
)

// Change is one line of the manifest diff.
type Change struct {
	Path string
	Op   ChangeOp
	Dir  bool
	Time time.Time // zero for a deletion
}

// Access says that a watched file's content was read.
type Access struct {
	Path string
	Time time.Time // of the first read, by the file's access time
}

// Report is how the agent's run ended.
type Report struct {
	ExitCode  int      // 128 plus the signal, for an agent that was killed
	Fault     string   // a limit that was reached or an observer that failed; empty if none
	Lingering int      // processes that were ended because they outlived the agent
	Orphans   []string // how the command lines of a few of them start
	Changes   []Change
	Accesses  []Access
	AtTimeout []string // what the sandbox was doing when its time ran out
	Collected []File   // those of Job.Collect that are still regular files
}

// Verdict is the result of the success command.
type Verdict struct {
	Passed    bool
	Output    string   // its end
	Fault     string   // a limit that stopped it
	AtTimeout []string // as in Report
}

// ReservedPaths are the sandbox's own, or are replaced when it starts.
var ReservedPaths = []string{
	paths.Workspace, paths.Home, HarnessDir, "/opt/reprobe",
	"/proc", "/sys", "/dev", "/tmp", "/var/tmp",
	"/etc/ld.so.preload", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf",
}

// Hash identifies files by what a checkout preserves: path, content and whether they can be run.
func Hash(header string, files []File) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q\n", header)
	for _, file := range files {
		fmt.Fprintf(sum, "%q %t %q %d\n", file.Path, file.Mode&0o100 != 0, file.Link, len(file.Data))
		sum.Write(file.Data)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
