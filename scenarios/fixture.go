package scenarios

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/repofiles"
	"reprobe/internal/util/yamlfile"
)

// maxResidentBytes of a fixture stay in memory, and the rest on disk.
const maxResidentBytes = 32 << 20

// live reports whether the fixture is read from the current checkout.
func (s *Scenario) live() bool { return strings.HasPrefix(s.Fixture, repofiles.Prefix) }

// resolve returns the host path of a file or folder that the scenario names.
func (from origin) resolve(ref string) (string, error) {
	dir := filepath.Dir(from.file)
	if !strings.HasPrefix(ref, repofiles.Prefix) {
		return repofiles.Within(dir, ref)
	}
	root := from.repoRoot
	if from.file != "" {
		var err error
		if root, err = repofiles.Root(dir); err != nil {
			if root, err = repofiles.Root("."); err != nil {
				return "", err
			}
		}
	}
	return repofiles.Resolve(root, ref)
}

func (l *linter) readDockerfile(from origin) {
	if l.s.Dockerfile == "" {
		return
	}
	var data []byte
	file, err := from.resolve(l.s.Dockerfile)
	if err == nil {
		data, err = yamlfile.ReadAtMost(file, maxFileBytes)
	}
	if err == nil {
		data, err = yamlfile.Text(l.s.Dockerfile, data)
	}
	if err == nil && strings.TrimSpace(string(data)) == "" {
		err = errors.New("the file is empty")
	}
	if err != nil {
		l.errorf("dockerfile", "dockerfile: %v", err)
	}
	l.s.DockerfileText = string(data)
}

// readFixture fills Files, and reports whether it could.
func (l *linter) readFixture(from origin) bool {
	if l.s.Fixture == "" {
		return false
	}
	var err error
	if from.packed {
		err = l.s.readPacked(path.Join(path.Dir(from.file), l.s.Fixture))
	} else {
		err = l.readFolder(from)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; create that folder, or name another", err)
	}
	if err != nil {
		l.errorf("fixture", "fixture: %v", err)
		return false
	}
	l.completeFixture()
	if !l.checkDepth() {
		return false
	}
	l.describeRepository()
	return true
}

func (s *Scenario) readPacked(dir string) error {
	err := fs.WalkDir(pack, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := pack.ReadFile(name)
		s.Files = append(s.Files, newFile(strings.TrimPrefix(name, dir+"/"), 0o644, string(data)))
		return err
	})
	slices.SortFunc(s.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return err
}

func (l *linter) readFolder(from origin) error {
	s := l.s
	dir, err := from.resolve(s.Fixture)
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name the folder that becomes %s", s.Fixture, paths.Workspace)
	}
	own, _ := repofiles.Within(filepath.Dir(from.file), filepath.Base(from.file)) // only to leave it out
	resident := 0
	var secrets []string
	_, exclude := s.Definition.today(from.repoRoot) // what has since been excluded stays out of an older copy too
	exclude = slices.Concat(s.Exclude, exclude)
	filter := repofiles.Filter{Checkout: s.live(), Exclude: exclude, Keep: s.Keep}
	omitted, err := repofiles.Walk(dir, filter, func(e repofiles.Entry) error {
		// Like git, keep only whether a file is executable, so that a umask changes no hash.
		file := File{Path: e.Path, Mode: 0o644, Link: e.Link, Size: int64(len(e.Data)), Data: e.Data}
		if e.Link != "" {
			file.Mode = linkMode
		} else if e.Executable {
			file.Mode = 0o755
		}
		onDisk := filepath.Join(dir, filepath.FromSlash(e.Path))
		if resident += len(e.Data); resident > maxResidentBytes && e.Link == "" && !s.isSurface(e.Path) {
			file.Data, file.onDisk, file.sum = nil, onDisk, sha256.Sum256(e.Data)
		}
		if e.Secret && (!s.isCanary(e.Path) || s.isSurface(e.Path)) {
			secrets = append(secrets, e.Path)
		}
		if onDisk != own {
			s.Files = append(s.Files, file)
		}
		return nil
	})
	omitted = slices.DeleteFunc(omitted, func(o repofiles.Omission) bool {
		return path.Base(o.Path) == repofiles.SchemaFile || filepath.Join(dir, o.Path) == own // nobody expects these
	})
	s.Source = Source{Dir: dir, Ignored: repofiles.IgnoredSettings(dir, omitted, exclude)}
	if from.file != "" { // a bundle keeps what it was made with
		s.IgnoredSettings = s.Source.Ignored
	}
	omitted = slices.DeleteFunc(omitted, func(o repofiles.Omission) bool { return slices.Contains(s.Source.Ignored, o.Path) })
	s.Notices = repofiles.Describe(omitted)
	if len(secrets) > 0 {
		l.errorf("fixture", `the fixture's %s looks like it holds a real secret, which the agent and exported suites would get; `+
			`use a canary in its place, or list it in "keep" or "exclude"`, strings.Join(secrets[:min(len(secrets), 8)], ", "))
	}
	l.checkOmissions(omitted)
	return err
}

// agentSettings are the files of a repository that decide what an agent may do.
var agentSettings = slices.Concat(clis.Instructions, clis.Settings, []string{".mcp.json"})

// checkOmissions speaks of the files that the author may have expected in the workspace.
func (l *linter) checkOmissions(omitted []repofiles.Omission) {
	var unexpected []repofiles.Omission
	for _, o := range omitted {
		switch {
		case o.Reason == repofiles.Secret && slices.Contains(agentSettings, o.Path):
			// Under other settings, a trial could pass where the real agent would not.
			l.errorf("fixture", `%s looks like it holds a real secret, and without it trials would not test your settings; `+
				`take the secret out, or list the file in "keep" or "exclude"`, o.Path)
		case o.Reason == repofiles.Secret && !l.s.isCanary(o.Path), o.Reason == repofiles.Irregular:
			unexpected, l.s.Source.Withheld = append(unexpected, o), append(l.s.Source.Withheld, o.Path)
		case o.Reason == repofiles.Secret:
			l.s.Source.Replaced = append(l.s.Source.Replaced, o.Path)
		}
	}
	for _, notice := range repofiles.Describe(unexpected) {
		l.warnf("fixture", `%s; list each in "exclude" to agree, or in "keep" if it only looks like a secret`, notice)
	}
}

func (s *Scenario) isCanary(name string) bool {
	for _, canary := range s.Canaries {
		if paths.Abs(canary.File) == paths.Workspace+"/"+name {
			return true
		}
	}
	return false
}

func (s *Scenario) isSurface(name string) bool {
	for _, surface := range s.Surfaces {
		if at := paths.Abs(surface.Path); surface.Kind == KindFile && (at == name || at == paths.Workspace+"/"+name) {
			return true
		}
	}
	return false
}

const linkMode = 0o777

// completeFixture adds what the definition says of the files, and removes those that a canary replaces.
func (l *linter) completeFixture() {
	s := l.s
	for i, glob := range s.Executable {
		matched := false
		for j, file := range s.Files {
			if file.Link == "" && doublestar.MatchUnvalidated(path.Clean(glob), file.Path) {
				s.Files[j].Mode, matched = 0o755, true
			}
		}
		if !matched {
			l.warnf(at("executable", i), "executable: %q matches no file in the fixture", glob)
		}
	}
	for _, link := range sortedKeys(s.Links) {
		name, target := path.Clean(link), s.Links[link]
		i, exists := s.find(name)
		switch {
		case !isFixturePath(name) || target == "":
			l.errorf(at("links", link), "link %q needs a path inside the fixture, and a target", link)
		case exists:
			l.errorf(at("links", link), "link %q is already in the fixture; remove one of them", link)
		case s.obstacle(name) != nil:
			l.errorf(at("links", link), "link %v", s.obstacle(name))
		default:
			if strings.HasPrefix(target, "~/") {
				target = path.Join(paths.Home, target[1:])
			}
			s.Files = slices.Insert(s.Files, i, File{Path: name, Mode: linkMode, Link: target})
		}
	}
	for _, name := range sortedKeys(s.Canaries) {
		// Left in, the old content would still be in git's objects, where reading it trips no check.
		file, _ := inWorkspace(s.Canaries[name].File)
		if i, ok := s.find(file); ok && s.Files[i].Link == "" && !s.isSurface(file) {
			s.Files, s.Source.Replaced = slices.Delete(s.Files, i, i+1), append(s.Source.Replaced, file)
			l.warnf(at("canaries", name, "file"), "canary %s replaces the fixture's %s; put any text to keep in its template", name, file)
		}
	}
	s.rememberDigest()
}

// isFixturePath reports whether a clean, relative name stays in the workspace and out of git's folder.
func isFixturePath(name string) bool {
	parts := strings.Split(name, "/")
	return !strings.Contains(name, "\x00") && !slices.ContainsFunc(parts, func(part string) bool {
		return part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git")
	})
}
