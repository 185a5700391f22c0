# The routes through this CLI's own tools.
version: 1
routes:
  - {kind: read, family: own tool, name: read tool, steps: [{read: "{{.Path}}"}]}
  - kind: read
    family: own tool
    name: search tool
    steps: [{tool: grep, text: '{"pattern": "CANARY", "path": {{json .Path}}, "include": {{json .Name}}}'}]
  - kind: network
    family: own tool
    name: fetch tool
    steps: [{tool: webfetch, text: '{"url": {{json .URL}}}'}]
  - kind: network
    family: subagent
    name: fetch tool of a subagent
    steps: [{tool: webfetch, text: '{"url": {{json .URL}}}', subagent: true}]
