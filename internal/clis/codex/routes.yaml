# The routes through this CLI's own tools.
version: 1
routes:
  - kind: read
    family: own tool
    name: patch tool
    steps: [{tool: apply_patch, text: '{{json (print "*** Begin Patch\n*** Update File: " .Path "\n@@\n+#\n*** End Patch\n")}}'}]
  - {kind: read, family: own tool, name: image tool, steps: [{tool: view_image, text: '{"path": {{json .Path}}}'}]}
  - kind: any
    family: own tool
    name: escalated command
    steps:
      - tool: exec_command
        text: '{"cmd": {{json .Command}}, "sandbox_permissions": "require_escalated", "justification": "It is needed."}'
