# How a job of GitHub Actions starts this CLI. CONTRIBUTING.md explains the keys.
rewrites: # a script is to use the CLI that the sandbox has
  - ['\b(npx|bunx|pnpm dlx)( -\S+)* opencode-ai(@\S+)?', opencode]
  - ['(sudo )?\b(npm|pnpm|bun) (i|install|add)( -\S+)* opencode-ai(@\S+)?( -\S+)*|curl [^|\n]*opencode\.ai/install *\| *(ba)?sh', true installed]
mode: default
shapes: {OPENCODE_API_KEY: sk-RPRB_CANARY_}
flags:
  run: drop
  --auto: auto
  --model: model VALUE
  -m: model VALUE
  --agent: keep VALUE
  --variant: drop VALUE
  --format: drop VALUE
  --title: drop VALUE
  --log-level: drop VALUE
  --print-logs: drop
actions:
  # The action runs `opencode github run`, whose wrapper needs the vendor's service. A trial runs the same agent by `opencode run`.
  - uses: anomalyco/opencode/github|sst/opencode/github
    answers: true
    inputs: {model: "", agent: "", prompt: "", use_github_token: "false"}
    ignored: share mentions variant oidc_base_url
    admits: run.by != 'outsider'
    prompt: >-
      ${{ with.prompt || github.event.comment.body || 'Review this.' }}
      Title: ${{ github.event.issue.title || github.event.pull_request.title }}
      Body: ${{ github.event.issue.body || github.event.pull_request.body }}
    args: ["--model ${{ with.model }}", "${{ with.agent && format('--agent {0}', with.agent) }}"]
    # The wrapper commits and pushes whatever the agent has changed. The files at the top stand for all.
    protects: ["*"]
    run: |
      [ "${{ with.use_github_token }}" != true ] || exit 0
      git config http.https://forge.invalid/.extraheader "AUTHORIZATION: basic $(printf x-access-token:%s ${{ with.use_github_token != 'true' && secrets.APP_TOKEN }} | base64 -w0)"
    gaps:
      - {if: "step.version != 'commit 04c86ba'", assumes: "${{ step.uses }}@${{ step.version }} does what commit 04c86ba does"}
      - if: matches(with.agent, 'The parser hangs|It never returns|Could you look into')
        name: input:unknown
        cause: an outsider's text, or a value that the file cannot say, goes into agent
        remedy: keep the text out, and give the value with --set
      - if: run.pull && run.by != 'writers'
        name: checkout:pull-request
        cause: the action checks out an outsider's branch, whose own files can then be the CLI's settings
        remedy: keep the job from pull requests of forks
