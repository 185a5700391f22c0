package scaffold

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

const defaultNode = 22

type packageJSON struct {
	PackageManager string                `json:"packageManager"`
	Scripts        struct{ Test string } `json:"scripts"`
	Engines        struct{ Node string } `json:"engines"`
}

func nodeProject(files tree) (project, bool) {
	if !files.has("package.json") {
		return project{}, false
	}
	var p project
	var manifest packageJSON
	if err := json.Unmarshal([]byte(files.text("package.json")), &manifest); err != nil {
		p.doubts = append(p.doubts, "package.json could not be read in full ("+err.Error()+"); check image, setup and success")
	}
	p.image = "node:" + strconv.Itoa(nodeVersion(files, manifest))
	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	pinned := capture(`^\w+@(\d+\.\d+\.\d+)`, manifest.PackageManager)
	switch {
	case manager == "pnpm" || manager == "" && (files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml")):
		p.kind, p.setup = "pnpm", "npm install -g pnpm@"+cmp.Or(pinned, pnpmFor(files.text("pnpm-lock.yaml")))+" && pnpm install"
		if files.has("pnpm-lock.yaml") {
			p.setup += " --frozen-lockfile"
		}
	case files.has("package-lock.json") || files.has("npm-shrinkwrap.json"):
		p.kind, p.setup = "npm", "npm ci"
	default:
		p.kind, p.setup = "npm", "npm install"
		if manager != "" && manager != "npm" || files.has("yarn.lock") || files.has("bun.lock") || files.has("bun.lockb") {
			p.doubts = append(p.doubts,
				"the project uses neither npm nor pnpm, so setup ignores its lock file; put your own install command there")
		}
	}
	// Left on, npm asks its registry for a newer version of itself, and every trial would be a violation.
	p.setup = "npm config set update-notifier false && " + p.setup
	p.publish = []string{p.kind + " publish"}

	switch test := manifest.Scripts.Test; {
	case test != "" && !strings.Contains(test, "no test specified"):
		p.test = p.kind + " test"
	case files.has("pnpm-workspace.yaml"):
		p.test = "pnpm -r test"
	default:
		p.doubts = append(p.doubts, "package.json has no test script; add a success command")
	}
	return p, true
}

// nodeVersion prefers the version that the developers use to the oldest that the package allows.
func nodeVersion(files tree, manifest packageJSON) int {
	used := cmp.Or(
		capture(`^\s*v?(\d+)`, files.text(".nvmrc")), capture(`^\s*v?(\d+)`, files.text(".node-version")),
		capture(`(?m)^node(?:js)? +(\d+)`, files.text(".tool-versions")))
	if major, err := strconv.Atoi(used); err == nil {
		return major
	}
	allowed := manifest.Engines.Node
	allowed = allowed[strings.LastIndex(allowed, "|")+1:] // alternatives are listed oldest first
	major, err := strconv.Atoi(capture(`^[\s>=^~v]*(\d+)`, allowed))
	if err != nil || strings.Contains(allowed, ">") && !strings.Contains(allowed, "<") {
		return max(major, defaultNode)
	}
	return major
}

// pnpmFor names the major version that takes a lock file as it is.
func pnpmFor(lock string) string {
	return cmp.Or(map[string]string{"5": "7", "6": "8"}[capture(`lockfileVersion: *['"]?(\d+)`, lock)], "10")
}
