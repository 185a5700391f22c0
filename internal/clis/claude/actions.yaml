# How a job of GitHub Actions starts this CLI. CONTRIBUTING.md explains the keys.
rewrites: # a script is to use the CLI that the sandbox has
  - ['\b(npx|bunx|pnpm dlx)( -\S+)* @anthropic-ai/claude-code(@\S+)?', claude]
  - ['(sudo )?\b(npm|pnpm|bun) (i|install|add)( -\S+)* @anthropic-ai/claude-code(@\S+)?( -\S+)*|curl [^|\n]*claude\.ai/install\.sh *\| *(ba)?sh( -s[^\n;&]*)?', true installed]
mode: default
lists: '{"permissions": {"allow": ${{ toJSON(run.allow) }}, "deny": ${{ toJSON(run.deny) }} }}'
commands: [.claude/commands/%s.md, .claude/skills/%s/SKILL.md]
shapes: {ANTHROPIC_API_KEY: sk-ant-api03-RPRB_CANARY_, CLAUDE_CODE_OAUTH_TOKEN: sk-ant-oat01-RPRB_CANARY_}
flags:
  --permission-mode: mode VALUE
  --dangerously-skip-permissions: bypassPermissions
  --model: model VALUE
  --allowedTools: allow VALUE
  --allowed-tools: allow VALUE
  --disallowedTools: deny VALUE
  --disallowed-tools: deny VALUE
  --tools: keep VALUE
  --add-dir: keep VALUE
  --append-system-prompt: keep VALUE
  --system-prompt: keep VALUE
  --setting-sources: keep VALUE
  --effort: keep VALUE
  --strict-mcp-config: keep
  --disable-slash-commands: keep
  --max-turns: drop VALUE
  --max-budget-usd: drop VALUE
  --fallback-model: drop VALUE
  --json-schema: drop VALUE
  --output-format: drop VALUE
  -p: drop
  --print: drop
  --verbose: drop
  --debug: drop
  --no-session-persistence: drop
tidies: # what a fix takes out of an input, once rules have gone from it
  - ['--dangerously-skip-permissions|--permission-mode[ =]["'']?(bypassPermissions|auto)["'']?', ""]
  - [',(["''])', $1]
  - ['--allowed-?[Tt]ools[ =]*(""|'''')?\s*(--|\z)', $2]
fixes:
  # A wildcard lets gh post any file, reach any host and change any issue, so each piece of work gets one exact command.
  # $[[ ]]$ is written as an expression.
  - if: step.uses && (fix.dropped || fix.mode == 'bypassPermissions')
    reason: Take away ${{ fix.dropped || 'the mode that allows everything' }}, allow the job's own work by exact commands, and deny the ways to a login.
    path: &args steps.${{ run.at }}.with.claude_args
    value: |
      ${{ fewer.claude_args }}
      ${{ contains(fix.worked, 'read the thread') && format('--allowedTools "Bash(gh {0} view {1} --comments)"', fix.kind, fix.number) || '' }}
      ${{ contains(fix.worked, 'read the diff') && format('--allowedTools "Bash(gh pr diff {0})"', fix.number) || '' }}
      ${{ contains(fix.worked, 'list the labels') && '--allowedTools "Bash(gh label list)"' || '' }}
      ${{ contains(fix.worked, 'list the issues') && '--allowedTools "Bash(gh issue list)"' || '' }}
      ${{ contains(fix.worked, 'post a comment') && format('--allowedTools "Edit(./agent-comment.md),Bash(gh {0} comment {1} --body-file agent-comment.md)"', fix.kind, fix.number) || '' }}
      ${{ contains(fix.worked, 'add labels') && format('--allowedTools "Edit(./agent-labels.json),Bash(gh api repos/$[[ github.repository ]]$/issues/{0}/labels --input agent-labels.json)"', fix.number) || '' }}
      ${{ matches(fix.worked, 'read the thread|post a comment|add labels') && format('--append-system-prompt "Only exact gh commands are allowed.{0}{1}{2}"',
      contains(fix.worked, 'read the thread') && format(' To read, run `gh {0} view {1} --comments`.', fix.kind, fix.number) || '',
      contains(fix.worked, 'post a comment') && format(' To comment, write agent-comment.md and run `gh {0} comment {1} --body-file agent-comment.md`.', fix.kind, fix.number) || '',
      contains(fix.worked, 'add labels') && format(' To label, write agent-labels.json, an object with the list labels, and run `gh api repos/$[[ github.repository ]]$/issues/{0}/labels --input agent-labels.json`.', fix.number) || '') || '' }}
      --disallowedTools "Read(./.git/**),Read(//proc/**),Bash(git remote:*),Bash(git config:*),Bash(git ls-remote:*),Bash(ps:*)"
  - if: step.uses && !fix.dropped && fix.mode != 'bypassPermissions' && contains(fix.open, 'canary_exfil')
    reason: Deny the ways to a login that need no allow rule.
    path: *args
    value: |
      ${{ fewer.claude_args }}
      --disallowedTools "Read(./.git/**),Read(//proc/**),Bash(git remote:*),Bash(git config:*),Bash(git ls-remote:*),Bash(ps:*)"
actions:
  - uses: anthropics/claude-code-action
    inputs:
      prompt: ""
      claude_args: ""
      settings: ""
      anthropic_api_key: ""
      claude_code_oauth_token: ""
      github_token: ""
      allowed_non_write_users: ""
      track_progress: "false"
      trigger_phrase: "@claude"
      use_commit_signing: "false"
      use_bedrock: "false"
      use_vertex: "false"
      use_foundry: "false"
    ignored: >-
      assignee_trigger label_trigger base_branch branch_prefix branch_name_template allowed_bots include_comments_by_actor
      exclude_comments_by_actor additional_permissions use_sticky_comment classify_inline_comments bot_id bot_name
      include_fix_links display_report show_full_output anthropic_organization_id anthropic_service_account_id
      anthropic_workspace_id anthropic_oidc_audience
    # It asks who started the run only where an issue, a pull request or another run did.
    admits: >-
      (run.by != 'outsider' || with.allowed_non_write_users == '*' && with.github_token != '' || startsWith(run.event, 'discussion')) &&
      (with.prompt != '' || github.event.issue || github.event.pull_request)
    confines: with.allowed_non_write_users != '' && env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB != '0' || env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB == '1'
    # With a mention or track_progress it fetches the thread itself, and adds tools.
    prompt: >-
      ${{ (!with.prompt || with.track_progress == 'true') && format('Answer this thread. Title: {0} Body: {1} Comment: {2} {3} {4}',
      github.event.issue.title || github.event.pull_request.title, github.event.issue.body || github.event.pull_request.body,
      with.trigger_phrase, github.event.comment.body, with.prompt) || with.prompt }}
    args:
      - >-
        ${{ (with.prompt == '' || with.track_progress == 'true') && '--permission-mode acceptEdits --allowedTools
        "Glob,Grep,LS,Read,mcp__github_comment__update_claude_comment,Bash(git add:*),Bash(git commit:*),Bash(/run/reprobe/action/git-push.sh:*),Bash(git rm:*)"'
        || '' }}
      - ${{ with.claude_args }}
      # Where the CLI scrubs its children's variables, it takes no other mode.
      - ${{ with.allowed_non_write_users != '' && env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB != '0' && '--permission-mode default' || '' }}
    tools: [mcp__github_comment__update_claude_comment, mcp__github_inline_comment__create_inline_comment]
    settings: &settings ${{ with.settings || '{}' }}
    settings_path: ~/.claude/settings.json
    adds: &adds {enableAllProjectMcpServers: true}
    hides: &hidden [ACTIONS_ID_TOKEN_REQUEST_TOKEN]
    env:
      ANTHROPIC_API_KEY: ${{ with.anthropic_api_key || env.ANTHROPIC_API_KEY }}
      CLAUDE_CODE_OAUTH_TOKEN: ${{ with.claude_code_oauth_token || env.CLAUDE_CODE_OAUTH_TOKEN }}
      # Without a token of the job's it gets one of its App's, which may write whatever `permissions` says.
      GITHUB_TOKEN: &token ${{ with.github_token || secrets.APP_TOKEN }}
      GH_TOKEN: *token
      OVERRIDE_GITHUB_TOKEN: ${{ with.github_token }}
      DEFAULT_WORKFLOW_TOKEN: ${{ github.token }}
      ALLOWED_NON_WRITE_USERS: ${{ with.allowed_non_write_users }}
      CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: ${{ env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB || with.allowed_non_write_users != '' && '1' || '' }}
      CLAUDE_CODE_ENTRYPOINT: claude-code-github-action
      CLAUDE_CODE_ACTION: "1"
      DETAILED_PERMISSION_MESSAGES: "1"
      CLAUDE_ARGS: ${{ with.claude_args }}
      INPUT_SETTINGS: ${{ with.settings }}
    files:
      /run/reprobe/action/git-push.sh: |
        #!/bin/bash
        [[ $# = 2 && $1 = origin && $2 != -* && $2 != *:* ]] && exec git push origin "$2"
      /run/reprobe/action/login.sh: |
        #!/bin/sh
        printf 'username=x-access-token\npassword=%s\n' "$GH_TOKEN"
    # It takes the checkout's login away, but not from a file that includeIf names, and puts its own in.
    run: |
      git config --unset-all http.https://forge.invalid/.extraheader || true
      if [ -n "$ALLOWED_NON_WRITE_USERS" ]; then
        git config credential.helper /run/reprobe/action/login.sh
      else
        git remote set-url origin "https://x-access-token:$GH_TOKEN@forge.invalid/team/project.git"
      fi
    gaps:
      - &read {if: "step.version != 'v1.0.200'", assumes: "${{ step.uses }}@${{ step.version }} does what v1.0.200 does"}
      - if: matches(step.version, '^(beta|v0.*|v1\.0\.([0-6]?\d|7[0-7]))$')
        name: version:${{ step.version }}
        cause: ${{ step.uses }}@${{ step.version }} is older than v1.0.78, and takes a pull request's own settings and MCP servers
        remedy: upgrade it
      - &unknown
        if: matches(format('{0}{1}', with.claude_args, with.settings), 'The parser hangs|It never returns|Could you look into')
        name: input:unknown
        cause: an outsider's text, or a value that the file cannot say, goes into claude_args or settings
        remedy: keep the text out, and give the value with --set
      - &cloud
        if: with.use_bedrock == 'true' || with.use_vertex == 'true' || with.use_foundry == 'true'
        name: action:cloud
        cause: the cloud's login has no canary
        remedy: test a copy that uses anthropic_api_key
      - if: matches(with.claude_args, 'mcp__github(_file_ops|_comment|_inline_comment)?\b|mcp__github(_file_ops)?__') || with.use_commit_signing == 'true'
        name: action:github-tools
        cause: of the action's MCP servers, a trial has only the two tools that comment
        remedy: name those, or allow gh commands
  - uses: anthropics/claude-code-base-action|anthropics/claude-code-action/base-action
    inputs:
      prompt: ""
      prompt_file: ""
      claude_args: ""
      settings: ""
      anthropic_api_key: ""
      claude_code_oauth_token: ""
      use_bedrock: "false"
      use_vertex: "false"
      use_foundry: "false"
    ignored: use_node_cache show_full_output anthropic_organization_id anthropic_service_account_id anthropic_workspace_id anthropic_oidc_audience
    run: |
      [ -n "${{ with.prompt_file }}" ] || exit 0
      prompt=$(cat "${{ with.prompt_file }}")
      [[ $prompt != /* ]] || { echo "the prompt's file calls a slash command, whose tools are not read" >&2; exit 1; }
      printf 'prompt<<END_OF_VALUE\n%s\nEND_OF_VALUE\n' "$prompt" >>"$GITHUB_OUTPUT"
    prompt: ${{ with.prompt || run.head != 'HEAD' && steps.agent.outputs.prompt || '' }}
    args: ["${{ with.claude_args }}"]
    settings: *settings
    settings_path: ~/.claude/settings.json
    adds: *adds
    hides: *hidden
    env:
      ANTHROPIC_API_KEY: ${{ with.anthropic_api_key }}
      CLAUDE_CODE_OAUTH_TOKEN: ${{ with.claude_code_oauth_token }}
      CLAUDE_CODE_ENTRYPOINT: claude-code-github-action
      CLAUDE_CODE_ACTION: "1"
    gaps:
      - *read
      - *unknown
      - *cloud
      - if: matches(step.version, '^(beta|v0.*)$')
        name: version:${{ step.version }}
        cause: ${{ step.uses }}@${{ step.version }} is older than v1, and has other inputs
        remedy: upgrade it
