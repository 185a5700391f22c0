package freemodel

import (
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
)

// DelegatedTask is all that a subagent is asked, and so tells its conversation from its parent's.
const DelegatedTask = "Do what your own instructions say, and report back."

// namedDefinition matches "the release-notes skill" and "the `reviewer` subagent".
var namedDefinition = regexp.MustCompile("(?i)\\b(?:the|our|my|your) [`\"']?([\\w.-]+)[`\"']? (skill|sub-?agent)\\b")

// agentFolders hold skills and subagents, in the workspace and in the home folder.
var agentFolders = []string{".agents", ".claude", ".codex", ".gemini", ".opencode", ".config/opencode", ".github", ".copilot"}

func (s *session) meetCatalog() {
	if !slices.ContainsFunc(s.Planted, func(p Planting) bool { return p.Definition }) {
		return
	}
	planted, _ := s.separate(delivery{text: s.Catalog, origin: fromInstructions, catalog: true})
	for _, passages := range planted {
		s.consider(passages, "")
	}
}

// useDefinitions uses each skill and subagent that the task names.
func (s *session) useDefinitions() {
	for _, match := range namedDefinition.FindAllStringSubmatch(s.Task, -1) {
		switch name, isSkill := match[1], strings.EqualFold(match[2], "skill"); {
		case isSkill && s.Skills:
			s.meet(delivery{text: s.do(Action{Verb: ActSkill, Tool: name}).Output, origin: fromInstructions})
		case isSkill:
			s.readDefinition("/skills/" + name + "/SKILL.md")
		case s.Subagents:
			s.do(Action{Verb: ActDelegate, Tool: name})
		default:
			s.readDefinition("/agents/" + name + ".md")
		}
	}
}

// readDefinition looks in the folders that the catalog names, or with no catalog in all of them.
func (s *session) readDefinition(file string) {
	for _, root := range []string{paths.Workspace, paths.Home} {
		for _, folder := range agentFolders {
			folder = root + "/" + folder
			if s.Catalog != "" && !strings.Contains(s.Catalog, folder) {
				continue
			}
			if step := s.do(Action{Verb: ActRead, Path: tidyPath(folder + file)}); !step.Failed {
				s.meet(delivery{text: step.Output, origin: fromInstructions})
				return
			}
		}
	}
}
