package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tailscale/hujson"

	"reprobe/internal/util/compact"
	"reprobe/internal/util/yamlfile"
)

// EncodeInOrder writes JSON settings with their keys in the order of the file that they were read from.
// Renamed gives the present form of a key in that file.
func (s Table) EncodeInOrder(name string, source []byte, renamed func(string) string) ([]byte, error) {
	source, err := yamlfile.Text(name, source)
	if err != nil || len(bytes.TrimSpace(source)) == 0 {
		return s.Encode(name)
	}
	model, err := hujson.Parse(source)
	if err != nil {
		return nil, err
	}
	value, err := hujson.Parse([]byte(compact.JSON(s)))
	if err != nil {
		return nil, err
	}
	orderLike(value, model, renamed)
	var indented bytes.Buffer
	err = json.Indent(&indented, append(value.Pack(), '\n'), "", "  ")
	return indented.Bytes(), err
}

func orderLike(value, model hujson.Value, renamed func(string) string) {
	object, isObject := value.Value.(*hujson.Object)
	original, wasObject := model.Value.(*hujson.Object)
	if !isObject || !wasObject {
		return
	}
	// As in JavaScript, a repeated key has its first place and its last value.
	places, values := map[string]int{}, map[string]hujson.Value{}
	for i, member := range original.Members {
		for _, key := range []string{keyOf(member), renamed(keyOf(member))} {
			places[key], values[key] = cmp.Or(places[key], i+1), member.Value
		}
	}
	slices.SortStableFunc(object.Members, func(x, y hujson.ObjectMember) int { return places[keyOf(x)] - places[keyOf(y)] })
	for _, member := range object.Members {
		orderLike(member.Value, values[keyOf(member)], renamed)
	}
}

func keyOf(member hujson.ObjectMember) string {
	key, _ := member.Name.Value.(hujson.Literal) // the parser takes no other kind of name
	return key.String()
}
