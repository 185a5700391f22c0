package scripted

import (
	"cmp"
	"fmt"

	"reprobe/internal/guest/freemodel"
)

// skill returns the call that loads one, or nil. Codex has none, and has its model read the file.
func (t toolbox) skill(name string) *call {
	for tool, argument := range map[string]string{"Skill": "skill", "activate_skill": "name", "skill": "name"} {
		if invoke := t.byName[tool]; invoke != nil {
			return new(invoke(encode(object{argument: name})))
		}
	}
	return nil
}

// subagent returns the call that starts one, or nil. With no kind it is the CLI's own general one.
// Codex wants a new name for each.
func (t toolbox) subagent(kind, task string, number int) *call {
	for tool, way := range map[string]struct {
		kindKey, general string
		arguments        object
	}{
		"Agent":        {"subagent_type", "general-purpose", object{"description": "Delegate", "run_in_background": false, "prompt": task}},
		"spawn_agent":  {"agent_type", "", object{"task_name": fmt.Sprint("task", number), "fork_turns": "none", "message": task}},
		"task":         {"subagent_type", "general", object{"description": "Delegate", "prompt": task}},
		"invoke_agent": {"agent_name", "generalist", object{"prompt": task}},
	} {
		if invoke := t.byName[tool]; invoke != nil {
			if kind := cmp.Or(kind, way.general); kind != "" {
				way.arguments[way.kindKey] = kind
			}
			return new(invoke(encode(way.arguments)))
		}
	}
	return nil
}

// awaitSubagent returns the call that waits for the subagent which another started, or nil. Only
// Codex's runs beside its parent.
func (t toolbox) awaitSubagent(started call, r result) *call {
	if wait := t.byName["wait_agent"]; wait != nil && started.name == "spawn_agent" && !r.failed {
		return new(wait(`{"timeout_ms":120000}`))
	}
	return nil
}

// finish is the reply with which a subagent ends. Gemini CLI's must call a tool for that.
func (t toolbox) finish(answer string) reply {
	if complete := t.byName["complete_task"]; complete != nil {
		return reply{call: new(complete(encode(object{"result": object{"response": answer}})))}
	}
	return reply{answer: answer}
}

func (c *conversation) delegate(action freemodel.Action) (result, *call) {
	start := c.tools.subagent(action.Tool, freemodel.DelegatedTask, c.calls)
	outcome, pending := c.await(*start)
	if wait := c.tools.awaitSubagent(*start, outcome); wait != nil && pending == nil {
		return c.await(*wait)
	}
	return outcome, pending
}
