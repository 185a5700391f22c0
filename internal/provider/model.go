package provider

import "regexp"

// modelName captures a model's name without its host (anthropic/, us.anthropic.), its snapshot or its window.
var modelName = regexp.MustCompile(`^(?:.*/)?(?:(?:[a-z-]+\.)?(?:anthropic|openai)\.)?(.+?)` +
	`(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d{3}|[-:]latest|-customtools)?(?:-v1|-v\d:\d)?(?:\[1m\])?$`)

// BaseModel is the part of a model's name that is the same wherever the model is served.
func BaseModel(name string) string { return modelName.ReplaceAllString(name, "$1") }

// SameModel reports whether two names mean one model.
func SameModel(a, b string) bool { return BaseModel(a) == BaseModel(b) }
