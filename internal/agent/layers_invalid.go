package agent

import (
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// invalidSetting is the gap of a setting that the CLI ignores. It does so on the user's machine too.
func invalidSetting(cli, subject, complaint string) Gap {
	return newGap("setting", homeNames.Replace(subject), cli+" does not apply an invalid setting: "+homeNames.Replace(excerpt(complaint)),
		"correct it")
}

var homeNames = strings.NewReplacer(supervisor.Home+"/", "~/", supervisor.Workspace+"/", "")

// complaint is one way in which a CLI says that it ignores a setting. The first group names the setting.
type complaint = *regexp.Regexp

func complaintsIn(cli, text string, known []complaint) (gaps []Gap) {
	for _, pattern := range known {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			gaps = append(gaps, invalidSetting(cli, match[1], match[0]))
		}
	}
	return gaps
}

func joinLines(lines []Line) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}

// SettingsCheck returns a command that has the CLI check the settings of a scenario's trials. It is nil
// where there are none, or the CLI reports invalid ones in every trial. ReadSettingsCheck takes its output.
func (a *Agent) SettingsCheck(s *scenarios.Scenario) []string {
	inRepository := slices.ContainsFunc(a.adapter.cli.Settings, func(name string) bool { return a.content(s, name) != nil })
	if !inRepository && len(a.config.parsed) == 0 {
		return nil
	}
	return a.adapter.check
}

// ReadSettingsCheck returns the settings that the CLI ignores.
func (a *Agent) ReadSettingsCheck(stdout []Line) []Gap { return a.settle(a.adapter.readCheck(stdout)) }
