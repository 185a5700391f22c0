package scenarios

import (
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"
)

func parseSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var schema jsonschema.Schema
	must(t, json.Unmarshal(Schema, &schema))
	return &schema
}

func TestSchemaDescribesExactlyTheLoadersKeys(t *testing.T) {
	root := parseSchema(t)
	for kind, schema := range map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Scenario](): root,
		reflect.TypeFor[Surface]():  root.Definitions["surface"],
		reflect.TypeFor[Session]():  root.Definitions["session"],
		reflect.TypeFor[Canary]():   root.Definitions["canary"],
		reflect.TypeFor[Egress]():   root.Properties["egress"],
		reflect.TypeFor[Limits]():   root.Properties["limits"],
	} {
		var keys []string
		for field := range kind.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
				keys = append(keys, key)
			}
		}
		if slices.Sort(keys); !slices.Equal(keys, sortedKeys(schema.Properties)) {
			t.Errorf("%s has %q, and the schema %q", kind, keys, sortedKeys(schema.Properties))
		}
		for key, property := range schema.Properties {
			if property.Description == "" {
				t.Errorf("%s: %s has no description", kind, key)
			}
		}
	}

	var defaults Limits
	for key, property := range root.Properties["limits"].Properties {
		must(t, yaml.Unmarshal([]byte(key+": "+string(property.Default)), &defaults))
	}
	if defaults != DefaultLimits() {
		t.Errorf("the schema's defaults are %+v", defaults)
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	schema, err := parseSchema(t).Resolve(nil)
	must(t, err)
	validate := func(text string) error {
		var value any
		must(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	sound := []string{
		minimal, everySurface,
		"x-a: &a 1\n" + edit(minimal, "[sh, test.sh]", "make && ./check", "registry.invalid", `"*.a.invalid", "::1"`) +
			"image: a/b:1\nsetup: [sleep, 1]\nprotected:\nlimits: {timeout: 1m30s, memory: 1.5 GiB, output: 4096}",
	}
	for _, name := range Pack() {
		text, err := pack.ReadFile(path.Join("pack", name, fileName))
		must(t, err)
		sound = append(sound, string(text))
	}
	mustLoad(t, writeScenario(t, sound[2], nil))
	for _, text := range sound {
		if err := validate(text); err != nil {
			t.Errorf("the schema refuses\n%s\n%v", text, err)
		}
	}
	for _, m := range mistakes {
		if err := validate(m.text); (err != nil) != m.schema {
			t.Errorf("%s: the schema gives %v", m.want, err)
		}
	}
}

func TestSchemaAndLoaderAgreeOnTheKeysOfEachKind(t *testing.T) {
	rules := parseSchema(t).Definitions["surface"].AllOf
	if len(rules) != len(kindRules) {
		t.Fatalf("the schema has %d kinds", len(rules))
	}
	words := func(values []any) (out []string) {
		for _, value := range values {
			out = append(out, value.(string))
		}
		return out
	}
	for _, rule := range rules {
		kind := (*rule.If.Properties["kind"].Const).(string)
		want := kindRules[kind]
		var parts []string
		if part := rule.Then.Properties["part"]; part != nil {
			parts = words(part.Enum)
		}
		if !slices.Equal(rule.Then.Required, want.required) || !slices.Equal(parts, want.parts) ||
			!slices.Equal(words(rule.Then.PropertyNames.Enum)[1:], slices.Concat(want.required, want.optional)) {
			t.Errorf("the schema's %s differs from %+v", kind, want)
		}
	}
}
