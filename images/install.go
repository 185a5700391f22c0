package images

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"reprobe/internal/supervisor"
	"reprobe/internal/util/atomicfile"
)

// Files of an installed CLI, beside bin/ and node_modules/.
const (
	hashFile = "packages.sha256"
	nodeFile = "node" // not in bin/, where it would hide the Node of the project under test
)

// CacheDir returns the folder for what Reprobe installs and builds: $REPROBE_CACHE, or else
// "reprobe" in the user's cache. It may not exist yet.
func CacheDir() (string, error) {
	if dir := os.Getenv("REPROBE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder: %w; set REPROBE_CACHE", err)
	}
	return filepath.Join(dir, "reprobe"), nil
}

// NativeDir returns the folder of a CLI that Install put in the cache, and the hash that
// pins it. An empty version means the default.
func NativeDir(name, version string) (dir, filesHash string, err error) {
	c, err := findCLI(name, version)
	if err != nil {
		return "", "", err
	}
	if dir, filesHash, err = c.installed(runtime.GOARCH); err != nil {
		return "", "", err
	}
	if _, err := os.Stat(filepath.Join(dir, nodeFile)); c.NeedsNode && err != nil {
		return "", "", c.notInstalled()
	}
	return dir, filesHash, nil
}

// Install puts a CLI in the cache for the native sandbox, unless it is there. It uses the host's
// npm with the user's own registry settings, and runs none of the packages' code.
func Install(ctx context.Context, name, version string, progress io.Writer) error {
	c, err := findCLI(name, version)
	if err != nil {
		return err
	}
	if _, _, err := NativeDir(name, version); !errors.Is(err, ErrNotBuilt) {
		return err
	}
	var node []byte
	if c.NeedsNode {
		if node, err = hostNode(ctx); err != nil {
			return fmt.Errorf("install %s: %w; install Node.js, or use --sandbox docker", c, err)
		}
	}
	dir, _, err := c.install(ctx, runtime.GOARCH, hostNPM, cmp.Or(progress, io.Discard))
	if err != nil || node == nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(dir), ".node-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(node)
	if err := errors.Join(err, file.Chmod(0o755), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(dir, nodeFile))
}

func (c cli) notInstalled() error {
	return fmt.Errorf("%s is %w for the native sandbox; run `%s`", c, ErrNotBuilt, c.buildCommand("native"))
}

func (c cli) installed(arch string) (dir, filesHash string, err error) {
	cache, err := CacheDir()
	if err != nil {
		return "", "", err
	}
	dir = filepath.Join(cache, "agents", c.Name+"-"+c.Version+"-"+arch)
	if _, err := os.Stat(filepath.Join(dir, "bin", c.Program)); errors.Is(err, fs.ErrNotExist) {
		return dir, "", c.notInstalled() // it says where to install
	}
	if hash, err := os.ReadFile(filepath.Join(dir, hashFile)); err == nil {
		return dir, string(hash), nil
	}
	if filesHash, err = c.hashPackages(filepath.Join(dir, "node_modules"), processors[arch]); err == nil {
		_ = atomicfile.Write(filepath.Join(dir, hashFile), []byte(filesHash)) // it only saves time
	}
	return dir, filesHash, err
}

// install works in a folder beside the final one, so that an interrupted install is never used.
func (c cli) install(ctx context.Context, arch string, npm npmFunc, progress io.Writer) (dir, filesHash string, err error) {
	if dir, filesHash, err = c.installed(arch); !errors.Is(err, ErrNotBuilt) {
		return dir, filesHash, err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", "", fmt.Errorf("%w; set REPROBE_CACHE to a folder that you can write to", err)
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), ".install-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(work)
	fmt.Fprintf(progress, "Installing %s@%s with npm\n", c.Package, c.Version)
	if err := c.layOut(ctx, work, arch, npm); err != nil {
		return "", "", fmt.Errorf("install %s: %w", c, err)
	}
	renameErr := os.Rename(work, dir)
	if dir, filesHash, err = c.installed(arch); err != nil && renameErr != nil {
		return "", "", fmt.Errorf("install %s: %w; remove that folder and try again", c, renameErr)
	}
	return dir, filesHash, err // ours, or that of a process that finished first
}

func (c cli) layOut(ctx context.Context, dir, arch string, npm npmFunc) error {
	proc, ok := processors[arch]
	if !ok {
		return fmt.Errorf("it has no build for %s, only for amd64 and arm64", arch)
	}
	err := npm(ctx, dir, append([]string{"install", "--ignore-scripts", "--no-save", "--no-audit", "--no-fund", "--no-bin-links",
		"--no-update-notifier", "--global=false", "--engine-strict=false", "--include=optional", "--loglevel=error",
		"--os=linux", "--libc=glibc", "--cpu=" + proc.cpu, c.Package + "@" + c.Version}, c.Companions...))
	if err != nil {
		return err
	}
	modules := filepath.Join(dir, "node_modules")
	// This file names the registry that the packages came from.
	if err := os.RemoveAll(filepath.Join(modules, ".package-lock.json")); err != nil {
		return err
	}
	entry := c.entry(proc)
	if err := os.Chmod(filepath.Join(modules, entry), 0o755); err != nil {
		return fmt.Errorf("this version does not hold %s; Reprobe knows the layout of %s", entry, DefaultVersion(c.Name))
	}
	if c.Archive != "" {
		if err := unpack(filepath.Join(modules, entry), c.Archive, filepath.Join(dir, path.Base(c.Unpacked()))); err != nil {
			return fmt.Errorf("%w; Reprobe knows the layout of %s", err, DefaultVersion(c.Name))
		}
	}
	if err := c.writeProgram(dir, entry); err != nil {
		return err
	}
	return openToAll(dir)
}

func (c cli) entry(proc processor) string {
	return strings.NewReplacer("{cpu}", proc.cpu, "{machine}", proc.machine).Replace(c.Entry)
}

func (c cli) writeProgram(dir, entry string) error {
	program := filepath.Join(dir, "bin", c.Program)
	if err := os.Mkdir(filepath.Dir(program), 0o755); err != nil {
		return err
	}
	if !c.NeedsNode {
		return os.Symlink(path.Join("../node_modules", entry), program)
	}
	home := path.Join(supervisor.AgentsDir, c.Name)
	return os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\nexec %s/node %s/node_modules/%s \"$@\"\n", home, home, entry), 0o755)
}

// openToAll undoes the umask: the sandbox's user is not the files' owner.
func openToAll(dir string) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 {
			return os.Chmod(name, 0o755)
		}
		return os.Chmod(name, 0o644)
	})
}

// packageName finds the name at the start of a path, or of NAME@VERSION.
var packageName = regexp.MustCompile(`^(@[^/]+/)?[^/@]+`)

// hashPackages covers the packages that the CLI's version fixes: its own, its program's and its companions.
// Which others npm picks for their ranges, and where it puts them, depends on the day and on npm.
func (c cli) hashPackages(dir string, proc processor) (string, error) {
	fixed := map[string]bool{}
	for _, name := range append([]string{c.Package, c.entry(proc)}, c.Companions...) {
		fixed[packageName.FindString(name)] = true
	}
	total := sha256.New()
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !fixed[packageName.FindString(name)] || strings.Contains(name, "/node_modules/") {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		fmt.Fprintf(total, "%q %x\n", name, hash.Sum(nil))
		return err
	})
	return hex.EncodeToString(total.Sum(nil)), err
}
