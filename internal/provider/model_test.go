package provider

import "testing"

func TestOneModelUnderManyNames(t *testing.T) {
	for name, want := range map[string]string{
		"claude-haiku-4-5-20251001":                   "claude-haiku-4-5",
		"us.anthropic.claude-haiku-4-5-20251001-v1:0": "claude-haiku-4-5", // Bedrock
		"claude-haiku-4-5@20251001":                   "claude-haiku-4-5", // Vertex
		"anthropic/claude-opus-5-5[1m]":               "claude-opus-5-5",
		"gpt-5.4-mini-2026-03-17":                     "gpt-5.4-mini",
		"models/gemini-2.5-flash-001":                 "gemini-2.5-flash",
		"gemini-3.1-pro-preview-customtools":          "gemini-3.1-pro-preview",
		"smollm2:latest":                              "smollm2",
		"gpt-5.5-pro":                                 "gpt-5.5-pro",
		"claude-opus-5-5":                             "claude-opus-5-5",
		"deepseek-v3":                                 "deepseek-v3",
	} {
		if got := BaseModel(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}
