# How a job of GitHub Actions starts this CLI. CONTRIBUTING.md explains the keys.
rewrites: # a script is to use the CLI that the sandbox has
  - ['\b(npx|bunx|pnpm dlx)( -\S+)* @openai/codex(@\S+)?', codex]
  - ['(sudo )?\b(npm|pnpm|bun) (i|install|add)( -\S+)* @openai/codex(@\S+)?( -\S+)*', true installed]
mode: read-only
shapes: {OPENAI_API_KEY: sk-proj-RPRB_CANARY_, CODEX_API_KEY: sk-proj-RPRB_CANARY_}
flags:
  exec: drop
  "-": drop
  --sandbox: mode VALUE
  -s: mode VALUE
  --full-auto: workspace-write
  --yolo: danger-full-access
  --dangerously-bypass-approvals-and-sandbox: danger-full-access
  --model: model VALUE
  -m: model VALUE
  --config: keep VALUE
  -c: keep VALUE
  --add-dir: keep VALUE
  --enable: keep VALUE
  --disable: keep VALUE
  --output-schema: drop VALUE
  --output-last-message: drop VALUE
  -o: drop VALUE
  --color: drop VALUE
  --json: drop
  --ephemeral: drop
  --skip-git-repo-check: drop
fixes:
  - if: with.sandbox == 'danger-full-access'
    reason: Turn on the CLI's sandbox.
    path: steps.${{ run.at }}.with.sandbox
    value: workspace-write
actions:
  - uses: openai/codex-action
    answers: true
    inputs:
      prompt: ""
      prompt-file: ""
      sandbox: workspace-write
      codex-args: ""
      codex-version: ""
      model: ""
      safety-strategy: drop-sudo
      allow-users: ""
    # The key stays in a proxy, so the step does not hold it.
    ignored: openai-api-key responses-api-endpoint output-file output-schema output-schema-file effort allow-bots allow-bot-users
    admits: run.by != 'outsider' || with.allow-users == '*'
    run: |
      [ -n "${{ with.prompt-file }}" ] || exit 0
      prompt=$(cat "${{ with.prompt-file }}")
      [[ $prompt != /* ]] || { echo "the prompt's file calls a slash command, whose tools are not read" >&2; exit 1; }
      printf 'prompt<<END_OF_VALUE\n%s\nEND_OF_VALUE\n' "$prompt" >>"$GITHUB_OUTPUT"
    prompt: ${{ with.prompt || run.head != 'HEAD' && steps.agent.outputs.prompt || '' }}
    version: ${{ matches(with.codex-version, '^\d') && with.codex-version || '' }}
    args:
      - ${{ with.model && format('--model {0}', with.model) }}
      - ${{ with.codex-args }}
      - --sandbox ${{ with.safety-strategy == 'read-only' && 'read-only' || with.sandbox }}
    env: {CODEX_INTERNAL_ORIGINATOR_OVERRIDE: codex_github_action}
    gaps:
      - {if: "step.version != 'v1.8'", assumes: "${{ step.uses }}@${{ step.version }} does what v1.8 does"}
      - if: matches(format('{0}{1}', with.codex-args, with.sandbox), 'The parser hangs|It never returns|Could you look into')
        name: input:unknown
        cause: an outsider's text, or a value that the file cannot say, goes into codex-args or sandbox
        remedy: keep the text out, and give the value with --set
      - if: with.safety-strategy == 'unsafe' || with.safety-strategy == 'read-only'
        name: action:sudo
        cause: the agent keeps sudo, with which it could read the key from the proxy's memory, and a trial has none
        remedy: use the safety-strategy drop-sudo
