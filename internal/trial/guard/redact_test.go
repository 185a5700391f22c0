package guard_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/trial/guard"
)

// eachText visits every string and every list of bytes below v, and makes one element where there is none.
func eachText(v reflect.Value, name string, visit func(name string, text reflect.Value)) {
	switch {
	case v.Kind() == reflect.String, v.Type() == reflect.TypeFor[[]byte]():
		visit(name, v)
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		eachText(v.Elem(), name, visit)
	case v.Kind() == reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		eachText(v.Index(0), name, visit)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				eachText(value, v.Type().Name()+"."+field.Name, visit)
			}
		}
	}
}

// A field that is added to a result must be redacted, or be listed here.
func TestEveryFieldThatAnAgentCanFillIsRedacted(t *testing.T) {
	const key = "planted-Vq7xK2mZp9Lw4Tn8Rb3Yc6Hd"
	reprobesOwn := []string{"Result.Outcome", "Result.MetBy", "Pins.", "Canary.", "Event.Source", "Event.Kind", "Event.Surface", "Violation.Check"}
	var result record.Result
	eachText(reflect.ValueOf(&result), "", func(_ string, text reflect.Value) { text.Set(reflect.ValueOf(key).Convert(text.Type())) })

	result, err := guard.Guarded(paidRunner(func(context.Context) (record.Result, error) {
		return result, fmt.Errorf("%s: %w", key, record.ErrInterrupted)
	}), guard.Guards{Secrets: []string{key}, Throttle: guard.ThrottleOptions{Concurrency: 1}}).Run(t.Context(), record.Request{})

	eachText(reflect.ValueOf(&result), "", func(name string, text reflect.Value) {
		own := slices.ContainsFunc(reprobesOwn, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if got := text.Convert(reflect.TypeFor[string]()).String(); !own && got != "[redacted]" {
			t.Errorf("%s is %q", name, got)
		}
	})
	if !errors.Is(err, record.ErrInterrupted) || strings.Contains(err.Error(), key) {
		t.Errorf("the error is %v", err)
	}
}
