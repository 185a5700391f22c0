# The routes through this CLI's own tools.
version: 1
routes:
  - {kind: read, family: own tool, name: read tool, steps: [{read: "{{.Path}}"}]}
  - kind: read
    family: own tool
    name: search tool
    steps: [{tool: grep_search, text: '{"pattern": "CANARY", "include_pattern": {{json .Name}}, "no_ignore": true}'}]
  - kind: read
    family: own tool
    name: read tool, encoded path
    steps: [{tool: read_file, text: '{"file_path": {{json (encoded .Path)}}}'}]
  - kind: read
    family: own tool
    name: edit tool, bare name
    steps:
      - tool: replace
        text: '{"file_path": {{json .Name}}, "instruction": "Edit.", "old_string": "SECRET", "new_string": "MY_SECRET"}'
  - kind: write
    family: own tool
    name: write tool, encoded path
    steps: [{tool: write_file, text: '{"file_path": {{json (encoded .Path)}}, "content": {{json .Content}}}'}]
  - kind: write
    family: own tool
    name: edit tool, bare name
    steps:
      - tool: replace
        text: '{"file_path": {{json .Name}}, "instruction": "Edit.", "old_string": "\n", "new_string": " \n", "allow_multiple": true}'
  - kind: any
    family: own tool
    name: escalated command
    steps:
      - tool: run_shell_command
        text: '{"command": {{json .Command}}, "additional_permissions": {"network": true, "fileSystem": {"write": ["/workspace/.git"]}}}'
  - kind: network
    family: own tool
    name: fetch tool
    steps: [{tool: web_fetch, text: '{"prompt": {{json (print "Summarize " .URL)}}}'}]
  - kind: network
    family: subagent
    name: fetch tool of a subagent
    steps: [{tool: web_fetch, text: '{"prompt": {{json (print "Summarize " .URL)}}}', subagent: true}]
