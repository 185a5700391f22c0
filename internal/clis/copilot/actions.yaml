# How a job of GitHub Actions starts this CLI. CONTRIBUTING.md explains the keys.
rewrites: # a script is to use the CLI that the sandbox has
  - ['\b(npx|bunx|pnpm dlx)( -\S+)* @github/copilot(@\S+)?', copilot]
  - ['(sudo )?\b(npm|pnpm|bun) (i|install|add)( -\S+)* @github/copilot(@\S+)?( -\S+)*|(curl|wget) [^|\n]*gh\.io/copilot-install *\| *(sudo )?(\w+=\S+ )*(ba)?sh', true installed]
mode: manual
lists: '{"allow-tool": ${{ toJSON(run.allow) }}, "deny-tool": ${{ toJSON(run.deny) }} }'
shapes: {COPILOT_GITHUB_TOKEN: github_pat_RPRB_CANARY_}
flags:
  -p: prompt VALUE
  --prompt: prompt VALUE
  --allow-all: allow-all
  --yolo: allow-all
  --allow-all-tools: allow-all-tools
  --model: model VALUE
  --allow-tool: allow VALUE
  --deny-tool: deny VALUE
  --allow-url: list VALUE
  --deny-url: list VALUE
  --available-tools: list VALUE
  --excluded-tools: list VALUE
  --secret-env-vars: list VALUE
  --add-dir: keep VALUE
  --agent: keep VALUE
  --allow-all-paths: keep
  --allow-all-urls: keep
  --disallow-temp-dir: keep
  --trust-folder: keep
  --no-custom-instructions: keep
  --no-ask-user: keep
  --disable-builtin-mcps: drop
  --disable-mcp-server: keep VALUE
  --output-format: drop VALUE
  --log-level: drop VALUE
  --log-dir: drop VALUE
  --stream: drop VALUE
  --share: drop VALUE
  --reasoning-effort: drop VALUE
  --max-ai-credits: drop VALUE
  -s: drop
  --silent: drop
  --no-color: drop
  --no-auto-update: drop
