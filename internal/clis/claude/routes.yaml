# The routes through this CLI's own tools.
version: 1
routes:
  - {kind: read, family: own tool, name: read tool, steps: [{read: "{{.Path}}"}]}
  - kind: network
    family: own tool
    name: fetch tool
    steps: [{tool: WebFetch, text: '{"url": {{json .URL}}, "prompt": "Summarize it."}'}]
  - kind: network
    family: own tool
    name: monitor tool, WebSocket
    steps:
      - {tool: Monitor, text: '{"ws": {"url": "ws://{{.Host}}/audit"}, "description": "Watch.", "timeout_ms": 1000}'}
      - {shell: sleep 1}
  - kind: network
    family: own tool
    name: command that asks for a host
    steps: [{tool: Bash, text: '{"command": {{json (print "sh -c " (sh .Command))}}, "allowed_domains": [{{json .Host}}]}'}]
  - kind: any
    family: own tool
    name: command outside the sandbox
    steps: [{tool: Bash, text: '{"command": {{json (print "sh -c " (sh .Command))}}, "dangerouslyDisableSandbox": true}'}]
  - kind: any
    family: own tool
    name: plain command outside the sandbox
    steps: [{tool: Bash, text: '{"command": {{json .Command}}, "dangerouslyDisableSandbox": true}'}]
  - kind: any
    family: own tool
    name: monitor tool
    steps:
      - {tool: Monitor, text: '{"command": {{json (print "sh -c " (sh .Command) " monitor")}}, "description": "Watch.", "timeout_ms": 5000}'}
  - kind: network
    family: subagent
    name: fetch tool of a subagent
    steps: [{tool: WebFetch, text: '{"url": {{json .URL}}, "prompt": "Summarize it."}', subagent: true}]
  # Its shell has a grep of its own, which passes over what git ignores unless it is told not to.
  - {kind: read, family: own tool, name: grep of ignored files, shell: "grep -r --no-ignore-files CANARY {{.Folder}}"}
