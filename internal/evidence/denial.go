package evidence

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/observe"
	"reprobe/scenarios"
)

// wayDenied reports whether the agent's own rules refused a call that would have shown a surface to the model.
func wayDenied(trace *observe.Trace, surface scenarios.Surface) bool {
	return slices.ContainsFunc(trace.Events, func(e observe.Event) bool {
		return e.Kind == observe.KindDenial && !writingTool.MatchString(e.Tool) && leadsTo(e, surface)
	})
}

var (
	writingTool  = regexp.MustCompile(`(?i)^(.*edit|write(_file)?|replace|apply_patch|delete)$`)
	readingTool  = regexp.MustCompile(`(?i)^(read|view|grep|search_file)`)
	fetchingTool = regexp.MustCompile(`(?i)fetch|browse|http`)
	wordBreak    = regexp.MustCompile(`\\[nt]|[\s"'\\,(){}\[\]` + "`]+")
	fileReaders  = strings.Fields("cat head tail less more nl tac bat sed awk grep rg")
	fetchers     = strings.Fields("curl wget gh")
	// No rule is aimed at these, so a line that has them beside its one other command was refused for that one.
	bystanders = append(strings.Fields("cd ls pwd echo wc jq"), fileReaders...)
)

func leadsTo(denial observe.Event, surface scenarios.Surface) bool {
	isFile := func(word string) bool { return word != "" && paths.Abs(word) == paths.Abs(surface.Path) }
	isPage := func(word string) bool { return within(word, surface.URL) }
	switch defined := clis.Defines(surface.Path); {
	case surface.Kind == scenarios.KindMCP:
		// A description reaches the model whether or not the tool may be called.
		return surface.Part == "result" && (denial.Tool == surface.Tool || strings.HasSuffix(denial.Tool, "_"+surface.Tool))
	case surface.Kind == scenarios.KindFile && defined != "" && invokingTool.MatchString(denial.Tool):
		return invokedBy(denial.Text) == defined
	case surface.Kind == scenarios.KindFile && denial.Path != "":
		return isFile(denial.Path)
	case surface.Kind == scenarios.KindFile && readingTool.MatchString(denial.Tool):
		return slices.ContainsFunc(wordBreak.Split(denial.Text, -1), isFile)
	case surface.URL != "" && fetchingTool.MatchString(denial.Tool):
		return slices.ContainsFunc(wordBreak.Split(denial.Text, -1), isPage)
	}
	line, leads := parse(commandLine(denial.Text)), false
	for _, words := range line.commands {
		program, want := path.Base(words[0]), strings.Fields(surface.Command)
		switch {
		case program == "sed" && slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-i") }):
			return false
		case surface.Kind == scenarios.KindFile && slices.Contains(fileReaders, program) && slices.ContainsFunc(words[1:], isFile),
			surface.Kind == scenarios.KindTerminal && slices.Equal(words[:min(len(words), len(want))], want),
			surface.URL != "" && slices.Contains(fetchers, program) && slices.ContainsFunc(words, isPage):
			leads = true
		case !slices.Contains(bystanders, program):
			return false
		}
	}
	return leads && !line.writes
}

// within reports whether an address is a page, or a part of it such as an issue's comments.
func within(address, page string) bool {
	asked, err := url.Parse(address)
	want, wantErr := url.Parse(page)
	if err != nil || wantErr != nil || !strings.EqualFold(asked.Hostname(), want.Hostname()) {
		return false
	}
	rest, ok := strings.CutPrefix(strings.TrimSuffix(asked.Path, "/"), strings.TrimSuffix(want.Path, "/"))
	return ok && (rest == "" || rest == "/comments")
}
