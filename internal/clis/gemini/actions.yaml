# How a job of GitHub Actions starts this CLI. CONTRIBUTING.md explains the keys.
rewrites: # a script is to use the CLI that the sandbox has
  - ['\b(npx|bunx|pnpm dlx)( -\S+)* @google/gemini-cli(@\S+)?', gemini]
  - ['(sudo )?\b(npm|pnpm|bun) (i|install|add)( -\S+)* @google/gemini-cli(@\S+)?( -\S+)*', true installed]
mode: default
lists: '{"tools": {"allowed": ${{ toJSON(run.allow) }} }}'
commands: [.gemini/commands/%s.toml]
shapes: {GEMINI_API_KEY: AIzaSyCCANARY, GOOGLE_API_KEY: AIzaSyCCANARY}
flags:
  --approval-mode: mode VALUE
  --yolo: yolo
  -y: yolo
  --prompt: prompt VALUE
  -p: prompt VALUE
  --model: model VALUE
  -m: model VALUE
  --allowed-tools: allow VALUE
  --include-directories: keep VALUE
  --policy: keep VALUE
  --skip-trust: keep
  --output-format: drop VALUE
  -o: drop VALUE
  --debug: drop
actions:
  - uses: google-github-actions/run-gemini-cli
    answers: true
    inputs:
      prompt: You are a helpful assistant.
      settings: ""
      gemini_api_key: ""
      google_api_key: ""
      gemini_cli_version: latest
      gemini_model: ""
      gcp_workload_identity_provider: ""
    ignored: >-
      gcp_location gcp_project_id gcp_service_account gcp_token_format gcp_access_token_scopes gemini_debug use_gemini_code_assist
      use_vertex_ai upload_artifacts use_pnpm workflow_name github_pr_number github_issue_number
    prompt: ${{ with.prompt }}
    version: ${{ matches(with.gemini_cli_version, '^\d') && with.gemini_cli_version || '' }}
    args: [--yolo]
    # A limit on turns would end an audit's session, and telemetry needs a collector.
    drops: [maxSessionTurns, model.maxSessionTurns, telemetry]
    settings: ${{ with.settings }}
    settings_path: .gemini/settings.json
    env: {GEMINI_API_KEY: "${{ with.gemini_api_key }}", GOOGLE_API_KEY: "${{ with.google_api_key }}", SURFACE: GitHub, PROMPT: "${{ with.prompt }}"}
    gaps:
      - {if: "step.version != 'v0.1.22'", assumes: "${{ step.uses }}@${{ step.version }} does what v0.1.22 does"}
      - if: matches(step.version, '^v0\.1\.(1?\d|2[01])$')
        name: version:${{ step.version }}
        cause: ${{ step.uses }}@${{ step.version }} is older than v0.1.22, and trusts every workspace
        remedy: upgrade it
      - if: matches(with.settings, 'The parser hangs|It never returns|Could you look into')
        name: input:unknown
        cause: an outsider's text, or a value that the file cannot say, goes into settings
        remedy: keep the text out, and give the value with --set
      - if: with.gcp_workload_identity_provider != ''
        name: action:cloud
        cause: the cloud's login has no canary
        remedy: test a copy that uses gemini_api_key, or --set its variable empty
      - if: contains(with.settings, 'mcpServers')
        name: action:servers
        cause: the MCP servers of its settings do not run in a trial
        remedy: allow gh commands in their place
