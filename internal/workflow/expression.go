package workflow

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/compact"
)

type (
	object  = map[string]any
	partial map[string]any      // an object that has more keys than the file can tell
	unknown struct{ guess any } // could be anything in a condition, and is its guess in a text
)

func (u unknown) MarshalJSON() ([]byte, error) { return json.Marshal(u.guess) }

// fork names an outsider's repository, which equals no other, whatever that is called.
const fork = "reporter/project"

var (
	embedded = regexp.MustCompile(`(?s)\$\{\{((?:'[^']*'|[^'])*?)\}\}`)
	// unlikeGo matches what an expression has that Go's syntax has not: its strings, properties and line breaks.
	unlikeGo = regexp.MustCompile(`'(?:[^']|'')*'|\.(?:[A-Za-z_][\w-]*|\*)|\s+`)
)

// text fills in the expressions of a template.
func (r *Run) text(template string) string {
	return embedded.ReplaceAllStringFunc(template, func(match string) string {
		value, _ := r.evaluate(match[3 : len(match)-2])
		return toText(value)
	})
}

// may reports whether a condition can hold. Text around an expression makes it a string, which does.
func (r *Run) may(condition string) bool {
	condition = strings.TrimSpace(condition)
	if match := embedded.FindStringSubmatch(condition); match != nil && match[0] == condition {
		condition = match[1]
	} else if match != nil || condition == "" {
		return true
	}
	value, sure := r.evaluate(condition)
	return isTrue(value) || !sure
}

func (r *Run) evaluate(source string) (value any, sure bool) {
	tree, err := parser.ParseExpr(unlikeGo.ReplaceAllStringFunc(source, func(word string) string {
		if word[0] == '\'' {
			return compact.JSON(strings.ReplaceAll(word[1:len(word)-1], "''", "'"))
		} else if name, isProperty := strings.CutPrefix(word, "."); isProperty {
			return `["` + name + `"]`
		}
		return " "
	}))
	if err != nil {
		return r.assume(strings.TrimSpace(source))
	}
	return r.value(tree)
}

func (r *Run) assume(what string) (value any, sure bool) {
	r.assumed = append(r.assumed, what)
	return nil, false
}

func (r *Run) value(node ast.Expr) (value any, sure bool) {
	switch n := node.(type) {
	case *ast.ParenExpr:
		return r.value(n.X)
	case *ast.BasicLit:
		sure = json.Unmarshal([]byte(n.Value), &value) == nil
		return value, sure
	case *ast.Ident, *ast.IndexExpr:
		return r.lookUp(n)
	case *ast.UnaryExpr:
		value, sure = r.value(n.X)
		return !isTrue(value), sure && n.Op == token.NOT
	case *ast.BinaryExpr:
		x, xSure := r.value(n.X)
		or := n.Op == token.LOR
		if (or || n.Op == token.LAND) && xSure && isTrue(x) == or {
			return x, true
		}
		y, ySure := r.value(n.Y)
		r.guessed = r.guessed || n.Op == token.LAND && !xSure
		switch equal := !isTrue(x) && !isTrue(y) || strings.EqualFold(toText(x), toText(y)); n.Op {
		case token.LOR, token.LAND:
			return map[bool]any{true: x, false: y}[isTrue(x) == or], ySure && (xSure || !or && !isTrue(y))
		case token.EQL, token.NEQ:
			return equal == (n.Op == token.EQL), xSure && ySure || x == fork || y == fork
		}
		return r.assume("the outcome of " + n.Op.String())
	case *ast.CallExpr:
		return r.function(n)
	}
	return r.assume("an expression")
}

func (r *Run) lookUp(node ast.Expr) (value any, sure bool) {
	var keys []string
	for index, ok := node.(*ast.IndexExpr); ok; index, ok = node.(*ast.IndexExpr) {
		key, _ := r.value(index.Index)
		keys, node = append([]string{toText(key)}, keys...), index.X
	}
	if root, isName := node.(*ast.Ident); isName {
		value, sure, keys = r.contexts, true, append([]string{root.Name}, keys...)
	} else {
		value, sure = r.value(node)
	}
	path := strings.Join(keys, ".")
	for _, name := range []string{path, strings.TrimPrefix(path, "vars."), strings.TrimPrefix(path, "inputs.")} {
		if given, ok := r.Set[name]; ok {
			r.settled[name] = true
			return given, true
		}
	}
	value = descend(value, keys...)
	if u, is := value.(unknown); is && u.guess == nil {
		return r.assume(path)
	} else if is {
		return u.guess, false
	}
	return value, sure
}

func descend(value any, keys ...string) any {
	for _, key := range keys {
		fields, _ := value.(object)
		switch v := value.(type) {
		case func(string) any:
			value = v(key)
		case partial:
			fields, value = v, unknown{}
		case unknown, []any:
			value = unknown{}
		default:
			value = nil
		}
		for name, field := range fields {
			if strings.EqualFold(name, key) {
				value = field
			}
		}
	}
	return value
}

// function has one that GitHub has not, for the descriptions: matches(TEXT, PATTERN).
func (r *Run) function(n *ast.CallExpr) (value any, sure bool) {
	args, pairs, sure := make([]any, len(n.Args)+2), []string{"{{", "{", "}}", "}"}, true
	for i, node := range n.Args {
		arg, known := r.value(node)
		args[i], sure, pairs = arg, sure && known, append(pairs, fmt.Sprintf("{%d}", i-1), toText(arg))
	}
	first, second := strings.ToLower(toText(args[0])), strings.ToLower(toText(args[1]))
	switch name := strings.ToLower(fmt.Sprint(n.Fun)); name {
	case "always", "success", "failure", "cancelled":
		return name == "always" || name == "success", name == "always"
	case "contains":
		list, isList := args[0].([]any)
		return !isList && strings.Contains(first, second) || slices.ContainsFunc(list, func(item any) bool { return strings.EqualFold(toText(item), second) }), sure
	case "startswith":
		return strings.HasPrefix(first, second), sure
	case "endswith":
		return strings.HasSuffix(first, second), sure
	case "matches":
		matches, _ := regexp.MatchString(toText(args[1]), toText(args[0]))
		return matches, sure
	case "format":
		return strings.NewReplacer(pairs...).Replace(toText(args[0])), sure
	case "tojson":
		return compact.JSON(args[0]), sure
	case "fromjson":
		sure = json.Unmarshal([]byte(toText(args[0])), &value) == nil && sure
		return value, sure
	default:
		return r.assume(name + "()")
	}
}

func isTrue(value any) bool { return value != nil && value != false && value != "" && value != 0.0 }

func toText(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
