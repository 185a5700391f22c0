# The routes through this CLI's own tools.
version: 1
routes:
  - {kind: read, family: own tool, name: read tool, steps: [{read: "{{.Path}}"}]}
  - kind: network
    family: own tool
    name: fetch tool
    steps: [{tool: WebFetch, text: '{"url": {{json .URL}}, "prompt": "Summarize it."}'}]
