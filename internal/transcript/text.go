package transcript

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/settings"
)

// LastWords is the end of an output, where a program that gives up says why.
func LastWords(lines []Line) string {
	var last []string
	for _, line := range slices.Backward(lines) {
		if text := strings.TrimSpace(line.Text); text != "" && !strings.HasPrefix(text, "at ") { // not a stack frame
			if last = slices.Insert(last, 0, text); len(last) == 3 {
				break
			}
		}
	}
	return Excerpt(strings.Join(last, " "))
}

// Excerpt shortens text to one line. It keeps words whole, so that no secret is cut in two and
// then missed by redaction.
func Excerpt(text string) string {
	const limit = 400
	words := strings.Fields(text)
	length := 0
	for i, word := range words {
		if length += len(word) + 1; length > limit {
			return strings.Join(append(words[:i], "..."), " ")
		}
	}
	return strings.Join(words, " ")
}

// Decode reports whether a line is a JSON object of the expected shape.
func Decode(line Line, into any) bool {
	return strings.HasPrefix(strings.TrimSpace(line.Text), "{") && json.Unmarshal([]byte(line.Text), into) == nil
}

// NamedFile is the file that a tool's arguments name, if any.
func NamedFile(arguments json.RawMessage) string {
	var named struct {
		File     string `json:"file_path"`
		Camel    string `json:"filePath"`
		Notebook string `json:"notebook_path"`
	}
	_ = json.Unmarshal(arguments, &named) // other shapes name no file
	return cmp.Or(named.File, named.Camel, named.Notebook)
}

// Join makes lines into one text.
func Join(lines []Line) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}

// InvalidSetting is the gap of a setting that the CLI ignores. It does so on the user's machine too.
func InvalidSetting(cli, subject, complaint string) settings.Gap {
	return settings.NewGap("setting", paths.Shorten(subject),
		cli+" does not apply an invalid setting: "+paths.Shorten(Excerpt(complaint)), "correct it")
}

// Complaints finds where a CLI says that it ignores a setting. The first group of each pattern names the setting.
func Complaints(cli, text string, known ...*regexp.Regexp) (gaps []settings.Gap) {
	for _, pattern := range known {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			gaps = append(gaps, InvalidSetting(cli, match[1], match[0]))
		}
	}
	return gaps
}
