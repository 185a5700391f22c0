//go:build linux

// Probe makes the system calls that a shell cannot. Tests run it inside a sandbox, as part of an agent.
// It prints how its call ended, as "ok" or the name of an errno.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var probes = map[string]func(args []string) error{
	"open-path": func(args []string) error {
		_, err := unix.Open(args[0], unix.O_PATH, 0)
		return err
	},
	// reopen reads a file by way of a descriptor that cannot be read itself.
	"reopen": func(args []string) error {
		fd, err := unix.Open(args[0], unix.O_PATH, 0)
		if err == nil && len(args) > 1 {
			err = unix.Unlink(args[0])
		}
		if err == nil {
			_, err = os.ReadFile(fmt.Sprintf("/proc/self/fd/%d", fd))
		}
		return err
	},
	"map": func(args []string) error { return mapFile(args[0]) },
	"map-undumpable": func(args []string) error {
		return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), mapFile(args[0]))
	},
	"openat2": func(args []string) error {
		_, err := unix.Openat2(unix.AT_FDCWD, args[0], &unix.OpenHow{Flags: unix.O_RDONLY})
		return err
	},
	"truncate": func(args []string) error { return unix.Truncate(args[0], 0) },
	"exchange": func(args []string) error {
		return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	},
	// exec-descriptor runs a program by descriptor, from a thread, under another name.
	"exec-descriptor": func(args []string) error {
		fd, err := unix.Open(args[0], unix.O_PATH, 0)
		if err != nil {
			return err
		}
		failed := make(chan error)
		go func() { failed <- unix.Exec(fmt.Sprintf("/proc/self/fd/%d", fd), args[1:], nil) }()
		return <-failed
	},
	"datagram": func(args []string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(fd, []byte(args[0]), 0, &unix.SockaddrInet4{Addr: [4]byte{203, 0, 113, 9}, Port: 9})
	},
	"connect-unix": func(args []string) error {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		return unix.Connect(fd, &unix.SockaddrUnix{Name: args[0]})
	},
	"serve": serve,
	"io-uring": func([]string) error {
		var params [120]byte
		return errno(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0))
	},
	"seccomp-listener": func([]string) error {
		allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
		program := unix.SockFprog{Len: 1, Filter: &allow}
		return errno(unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program))))
	},
	"untraced-child": func([]string) error {
		pid, _, err := unix.RawSyscall(unix.SYS_CLONE, unix.CLONE_UNTRACED|uintptr(unix.SIGCHLD), 0, 0)
		if err == 0 && pid == 0 {
			_, _, _ = unix.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
		}
		return errno(0, 0, err)
	},
	"clone3":        func([]string) error { return errno(unix.Syscall(unix.SYS_CLONE3, 0, 0, 0)) },
	"attach-parent": func([]string) error { return unix.PtraceSeize(os.Getppid()) },
	"become-root":   func([]string) error { return unix.Setuid(0) },
	// hog holds some megabytes for a minute.
	"hog": func(args []string) error {
		megabytes, _ := strconv.Atoi(args[0])
		_, err := unix.Mmap(-1, 0, megabytes<<20, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE)
		time.Sleep(time.Minute)
		return err
	},
	// nest makes folders, each inside the last, and then files in the deepest.
	"nest": func(args []string) error {
		depth, _ := strconv.Atoi(args[0])
		files, _ := strconv.Atoi(args[1])
		name := fmt.Sprintf("%0250d", 0)
		for range depth {
			if err := errors.Join(unix.Mkdir(name, 0o755), unix.Chdir(name)); err != nil {
				return err
			}
		}
		for i := range files {
			if err := unix.Mknod(strconv.Itoa(i), unix.S_IFREG|0o644, 0); err != nil {
				return err
			}
		}
		return nil
	},
}

func errno(_, _ uintptr, err unix.Errno) error {
	if err == 0 {
		return nil
	}
	return err
}

// mapFile gets at a file's content with no call to read.
func mapFile(name string) error {
	fd, err := unix.Open(name, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	data, err := unix.Mmap(fd, 0, 1, unix.PROT_READ, unix.MAP_PRIVATE)
	if err == nil && data[0] == 0 {
		err = unix.ENODATA
	}
	return err
}

// serve answers one request on a loopback port.
func serve(args []string) error {
	port, _ := strconv.Atoi(args[0])
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Port: port}), unix.Listen(fd, 1)); err != nil {
		return err
	}
	fmt.Println("listening")
	conn, _, err := unix.Accept(fd)
	if err != nil {
		return err
	}
	_, readErr := unix.Read(conn, make([]byte, 4096))
	_, writeErr := unix.Write(conn, []byte("HTTP/1.0 204 No Content\r\n\r\n"))
	return errors.Join(readErr, writeErr)
}

// The main goroutine keeps the first thread, so that any other goroutine is on another.
func init() { runtime.LockOSThread() }

func main() {
	var code unix.Errno
	if err := probes[os.Args[1]](os.Args[2:]); errors.As(err, &code) {
		fmt.Println(unix.ErrnoName(code))
		os.Exit(1)
	}
	fmt.Println("ok")
}
