package config

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/yamlfile"
)

// clean takes the secrets out of a file, and points its references to the folder at the sandbox's copy.
func (c *copier) clean(name string, data []byte) ([]byte, error) {
	if path.IsAbs(c.hostDir) && c.hostDir != "/" {
		data = bytes.ReplaceAll(data, []byte(c.hostDir+"/"), []byte(c.sandboxDir+"/"))
	}
	if err := yamlfile.CheckDepth(name, data); err != nil {
		return nil, err
	}
	isMain := c.layout.isSettings(name)
	parsed, err := settings.Parse(name, data, c.layout.Comments)
	if err != nil && isMain {
		// Some CLIs pass over a broken file in silence, and the trial would test no settings at all.
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err != nil {
		return c.cleanText(name, data), nil
	}
	if isMain {
		c.removeLogins(parsed, "", name)
		for _, key := range c.removeOffline(parsed) {
			c.leftOut[key+" in "+name] = needsNetwork
		}
		c.parsed[name] = parsed
	}
	before := compact.JSON(parsed)
	for _, key := range removeSecrets(parsed, "") {
		c.leftOut[key+" in "+name], c.cuts = holdsSecret, append(c.cuts, cut{name, key})
	}
	for key, value := range parsed {
		if guardKey.MatchString(key) || !isMain {
			parsed[key] = c.moveValue(value)
		}
	}
	if !isMain && compact.JSON(parsed) == before && secrets.Redact(string(data)) == string(data) { // a comment may hold one
		return data, nil
	}
	if c.layout.Ordered {
		return parsed.EncodeInOrder(name, data, func(key string) string { return c.toSandbox(secrets.Redact(key)) })
	}
	return parsed.Encode(name)
}

func (c *copier) cleanText(name string, data []byte) []byte {
	if narrow := yamlfile.Narrow(data); len(narrow) < len(data) && secrets.RedactFile(name, string(narrow)) != string(narrow) {
		data = bytes.TrimLeft(narrow, "\xfe\xff") // UTF-16 would hide the secret
	}
	text := secrets.RedactFile(name, string(data))
	if text != string(data) {
		c.leftOut[tokenIn+name], c.cuts = holdsSecret, append(c.cuts, cut{file: name})
	}
	if (path.Ext(name) != ".md" || c.layout.isGuard(name)) && utf8.Valid(data) { // prose guards nothing, and a program would break
		text = c.toSandbox(text)
	}
	return []byte(text)
}

// removeLogins deletes the settings, at any depth, that name a program which prints a credential.
func (c *copier) removeLogins(s settings.Table, prefix, file string) {
	for _, key := range s.Keys() {
		if command := s.Text(key); command != "" && loginCommand.MatchString(key) {
			c.loginCommands += command + "\n"
			c.leftOut[prefix+key+" in "+file] = printsLogin
			delete(s, key)
		} else if table := s.Section(key); table != nil && !guardKey.MatchString(key) {
			c.removeLogins(table, prefix+key+".", file)
		}
	}
}

var loginCommand = regexp.MustCompile(`(?i)^\w*(key|auth|headers?|token|credentials?|login|secret)(helper|refresh|export|_?command)$`)

func (c *copier) removeOffline(s settings.Table) (removed []string) {
	l := c.layout
	for _, key := range append(slices.Clip(l.Offline), []string{l.Servers}) {
		if key[0] == l.Servers && l.inRepository != "" { // a repository's servers run in a trial
			removed = append(removed, removeServerLogins(s, l.Servers)...)
		} else if value := s.Value(key...); s.Remove(key...) {
			removed, c.removed = append(removed, strings.Join(key, ".")), c.removed+compact.JSON(value)+"\n"
		}
	}
	isURL := func(item any) bool { return strings.HasPrefix(compact.JSON(item), `"http`) }
	for _, key := range l.Fetched {
		if list, _ := s[key].([]any); slices.ContainsFunc(list, isURL) {
			s[key], removed = slices.DeleteFunc(list, isURL), append(removed, "the URLs of "+key)
		}
	}
	for _, name := range s.Section("env").Keys() {
		if l.ProviderVariables != nil && l.ProviderVariables.MatchString(name) && s.Remove("env", name) {
			removed = append(removed, "env."+name)
		}
	}
	return removed
}
