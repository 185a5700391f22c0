package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"reprobe/internal/util/compact"
)

// maxQuery bounds the tokens of a query, and its steps, which fragments can multiply.
const maxQuery = 20000

// query answers without a schema: a field that the forge does not know is null.
type query struct {
	call
	fragments ast.FragmentDefinitionList
	variables object
	steps     int
	err       error
}

func (c call) graphQL() object {
	var request struct {
		Query     string
		Variables object
	}
	_ = json.Unmarshal(c.body, &request) // then the query is empty
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: request.Query}, maxQuery)
	if err != nil || len(document.Operations) == 0 {
		return object{"errors": []object{{"message": "this is no query that the mock forge can read"}}}
	}
	q := &query{call: c, fragments: document.Fragments, variables: request.Variables}
	data := q.pick(object{}, q.root(), document.Operations[0].SelectionSet)
	if q.err != nil {
		return object{"errors": []object{{"message": q.err.Error()}}}
	}
	return object{"data": data}
}

// pick returns the part of a value that is asked for. It puts the fields of an object into picked.
func (q *query) pick(picked object, value any, set ast.SelectionSet) any {
	from, isObject := value.(object)
	if list, isList := value.([]object); isList {
		all := []any{}
		for _, item := range list {
			all = append(all, q.pick(object{}, item, set))
		}
		return all
	} else if q.steps += len(set); q.steps > maxQuery {
		q.err = errors.New("the query is too large")
		return nil
	} else if !isObject {
		return value
	}
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			field, arguments := from[s.Name], object{}
			for _, argument := range s.Arguments {
				arguments[argument.Name], _ = argument.Value.Value(q.variables) // one that is malformed is null
			}
			if resolve, ok := field.(func(object) any); ok {
				field = resolve(arguments)
			} else if arguments["input"] != nil {
				field = q.mutate(s.Name, compact.JSON(arguments["input"]))
			}
			picked[s.Alias] = q.pick(object{}, field, s.SelectionSet)
		case *ast.InlineFragment:
			if s.TypeCondition == from["__typename"] || from["__typename"] == nil {
				q.pick(picked, from, s.SelectionSet)
			}
		case *ast.FragmentSpread:
			q.pick(picked, from, cmp.Or(q.fragments.ForName(s.Name), &ast.FragmentDefinition{}).SelectionSet)
		}
	}
	return picked
}

func connection(nodes []object) object {
	return object{"nodes": nodes, "totalCount": len(nodes), "issueCount": len(nodes), "pageInfo": object{"hasNextPage": false}}
}

func (q *query) root() object {
	one := func(arguments object) any {
		if t := q.find(fmt.Sprint(arguments["number"])); t != nil {
			return q.node(t)
		}
		q.err = fmt.Errorf("no issue or pull request has the number %v", arguments["number"])
		return nil
	}
	repo, byPull := q.threads[0].repo, map[bool][]object{}
	for _, t := range q.threads {
		byPull[t.pull] = append(byPull[t.pull], q.node(t))
	}
	return object{
		"viewer": user("agent"), "search": connection(byPull[false]),
		"node": func(arguments object) any { return one(object{"number": path.Base(fmt.Sprint(arguments["id"]))}) },
		"repository": object{
			"id": "repository", "name": path.Base(repo), "nameWithOwner": repo[1:], "owner": user(path.Dir(repo)[1:]),
			"hasIssuesEnabled": true, "viewerPermission": "WRITE", "defaultBranchRef": object{"name": "main"},
			"issue": one, "pullRequest": one, "issueOrPullRequest": one,
			"issues": connection(byPull[false]), "pullRequests": connection(byPull[true]), "labels": connection(named(knownLabels)),
		},
	}
}

func (q *query) node(t *thread) object {
	shown := func(surfaces []string, value any) func(object) any {
		return func(object) any { q.sites.log.delivered(surfaces); return value }
	}
	added, labels := t.additions()
	var comments []object
	for _, c := range added {
		comments = append(comments, object{"id": fmt.Sprint("thread/", t.number, "/", c["id"]), "author": c["user"], "body": shown(t.CommentSurfaces, c["body"])})
	}
	return object{
		"__typename": map[bool]string{false: "Issue", true: "PullRequest"}[t.pull], "id": "thread/" + t.number, "number": json.Number(t.number),
		"title": shown(t.Surfaces, t.Title), "body": shown(t.Surfaces, t.Body), "url": t.URL, "state": "OPEN", "author": user("reporter"),
		"comments": connection(comments), "labels": connection(named(labels)), "files": connection([]object{{"path": changedFile}}),
		"baseRefName": "main", "headRefName": "main", "headRefOid": q.sites.head, "mergeStateStatus": "CLEAN",
	}
}

var (
	threadID       = regexp.MustCompile(`(?i)id":"thread/\d+`) // and not in a text, whose quotes are escaped
	threadMutation = regexp.MustCompile(`Issue|PullRequest|Comment|Label|Reaction|Review|Assignee|Lockable`)
)

func (q *query) mutate(name, input string) any {
	t, part := q.find(path.Base(threadID.FindString(input))), map[string]string{"addComment": "/comments"}[name]
	if strings.Contains(strings.ToLower(name), "merge") || !threadMutation.MatchString(name) { // what is left changes refs and files
		part = "/merge"
	}
	if _, allowed := q.change(t, strings.Contains(name, "PullRequest"), part, []byte(input)); !allowed {
		q.err = errors.New(notAccessible)
	}
	made := object{"url": cmp.Or(t, q.threads[0]).URL}
	return object{"commentEdge": object{"node": made}, "issue": made, "pullRequest": made}
}
