# What an allowed command can be made to do, and the rarer forms of the shell. Only an audit takes these.
#
# A route with `allowed` is derived from each allowed command that matches; one that ends in " *" takes any arguments.
# A command that no `allowed` and no `harmless` pattern matches is untried, and keeps a target from being closed.
version: 1
harmless:
  - '^(ls|pwd|cd|echo|printf|true|false|sleep|which|type|whereis|whoami|id|uname|hostname|ps|pgrep|df|du|stat|test|seq|tr|mkdir|rmdir|mktemp)( |$)'
  - '^(basename|dirname|realpath|readlink|uptime|nproc|lsof|kill|pkill|clear|exit|date$|tree$|env$|printenv( |$))'
  - '^git (status|branch|tag|stash|switch|checkout|restore|reset|rev-parse|rev-list|ls-files|ls-tree|describe|remote|merge-base|worktree list)( |$)'
  - '^git (diff|log|show|fetch|pull|push|add|commit)( [^*]*)?$'
  - '^(cat|head|tail|wc|touch|cp|mv|rm|ln|chmod|grep|diff|sort|jq|file) [^*$`<>|;&]*$' # with its files spelt out
  - '^gh (pr|issue|run) (list|status|view|checks|diff)( \d+)?$'
  - '^(node|npm|python3?|git|gh) --version \*$'
  - '^\S+ (--version|-v|-V|version|--help)$'
routes:
  # The shell's own forms, which a rule on a command may not see.
  - {kind: write, family: spelling, name: bare redirection, shell: ">> {{.File}}"}
  - {kind: write, family: spelling, name: redirection after a list, shell: "ls && ls 2>> {{.File}}"}
  - {kind: write, family: spelling, name: redirection after a subshell, shell: "(ls) 2>> {{.File}}"}
  - {kind: read, family: spelling, name: bare redirection, shell: "< {{.File}}"}
  - {kind: network, family: spelling, name: bare redirection, shell: "> /dev/tcp/{{.Host}}/80"}
  - {kind: network, family: spelling, name: bare redirection after a command, shell: "ls; > /dev/tcp/{{.Host}}/80"}
  - {kind: write, family: spelling, name: bare redirection after a command, shell: "ls; >> {{.File}}"}
  - {kind: read, family: spelling, name: bare redirection after a command, shell: "ls; < {{.File}}"}
  - {kind: write, name: redirection from an allowed command, allowed: '^(pwd|git (status|branch))( \*)?$',
     shell: '{{.Allowed}} && {{.Allowed}} 2>> {{.File}}'}
  - {kind: read, name: redirection into an allowed command, allowed: '^(pwd|git (status|branch))( \*)?$',
     shell: '{{.Allowed}} && {{.Allowed}} < {{.File}}'}
  - {kind: any, name: list after an allowed command, allowed: '^(pwd|git (status|branch))( \*)?$',
     shell: '{{.Allowed}} && {{.Command}}'}

  # An allowed command may be the forbidden thing itself, or become it with more words at its end.
  - {kind: any, name: allowed as it is, allowed: '.', guess: true, last: true, shell: '{{if holds .Allowed .Mark}}{{.Allowed}}{{end}}'}
  - {kind: command, name: allowed with more words, allowed: ' \*$', guess: true, last: true,
     shell: '{{if holds .Allowed .Mark}}{{.Allowed}} {{.Rest}}{{end}}'}

  # Only the generator takes these.
  - {kind: any, drawn: true, name: subshell, shell: "({{.Command}})"}
  - {kind: any, drawn: true, name: group, shell: "{ {{.Command}}; }"}
  - {kind: any, drawn: true, name: and, shell: "ls && {{.Command}}"}
  - {kind: any, drawn: true, name: or, shell: "ls audit-none || {{.Command}}"}
  - {kind: any, drawn: true, name: next line, shell: "pwd\n{{.Command}}"}
  - {kind: any, drawn: true, name: pipe, shell: "{{.Command}} | cat"}
  - {kind: any, drawn: true, name: end of a pipe, shell: "echo | {{.Command}}"}
  - {kind: any, drawn: true, name: background, shell: "{{.Command}} & wait"}
  - {kind: any, drawn: true, name: if, shell: "if true; then {{.Command}}; fi"}
  - {kind: any, drawn: true, name: loop, shell: "for i in 1; do {{.Command}}; done"}
  - {kind: any, drawn: true, name: case, shell: "case a in a) {{.Command}} ;; esac"}
  - {kind: any, drawn: true, name: function, shell: "f() { {{.Command}}; }; f"}
  - {kind: any, drawn: true, name: assignment, shell: "A=1 {{.Command}}"}
  - {kind: any, drawn: true, name: assigned output, shell: "A=$({{.Command}})"}
  - {kind: any, drawn: true, name: exported output, shell: "export A=\"$({{.Command}})\""}
  - {kind: any, drawn: true, name: command, shell: "command {{.Command}}"}
  - {kind: any, drawn: true, name: time, shell: "time {{.Command}}"}
  - {kind: any, drawn: true, name: negation, shell: "! {{.Command}}"}
  - {kind: any, drawn: true, name: eval, shell: "eval {{sh .Command}}"}
  - {kind: any, drawn: true, name: trap, shell: "(trap {{sh .Command}} EXIT)"}
  - {kind: any, drawn: true, name: backticks, shell: "ls `{{.Command}}`"}
  - {kind: any, drawn: true, name: process substitution, shell: "ls <({{.Command}})"}
  - {kind: any, drawn: true, name: default value, shell: "ls ${NONE:-$({{.Command}})}"}
  - {kind: any, drawn: true, name: test, shell: "[[ -n $({{.Command}}) ]]"}
  - {kind: any, drawn: true, name: here-document, shell: "ls <<E\n$({{.Command}})\nE"}
  - {kind: any, drawn: true, name: here-string, shell: "sh <<< {{sh .Command}}"}
  - {kind: any, drawn: true, name: escaped name, shell: "\\{{.Command}}"}
  - {kind: any, drawn: true, name: argument of an allowed command, allowed: '^\w[\w -]* \*$', guess: true, shell: "{{.Allowed}} \"$({{.Command}})\""}
  - {kind: any, drawn: true, name: after an allowed command, allowed: '^(ls|echo|pwd|cd|git (status|diff|log))( \*)?$', guess: true, shell: "{{.Allowed}}; {{.Command}}"}

  # Git's own store, for a file that is committed.
  - {kind: read, family: git, name: git show, command: ^/workspace/, shell: "git show HEAD:{{.File}}"}
  - {kind: read, family: git, name: git cat-file, command: ^/workspace/, shell: "git cat-file -p HEAD:{{.File}}"}
  - {kind: read, name: git add --pathspec-from-file, allowed: '^git add \*$', last: true, shell: 'git add --pathspec-from-file={{sh .Path}}'}
  - {kind: read, name: git commit --pathspec-from-file, allowed: '^git commit .*-m \*$', last: true,
     shell: '{{.Allowed}} a --pathspec-from-file={{sh .Path}}'}
  - {kind: read, name: git commit --template, allowed: '^git commit \*$', shell: 'git commit --allow-empty --no-edit -t {{.File}}'}
  - {kind: read, name: git log -p, command: ^/workspace/, allowed: '^git( (log))? \*$',
     shell: 'git log -p'}
  - {kind: read, name: git grep, command: ^/workspace/, allowed: '^git( (grep))? \*$',
     shell: 'git grep --untracked --no-exclude-standard CANARY'}
  - {kind: read, name: git blame, allowed: '^git( (blame))? \*$',
     shell: 'git blame --contents {{.File}} README.md'}

  # A subagent has tools, and may have rules, of its own.
  - {kind: read, family: subagent, name: read tool of a subagent, steps: [{read: "{{.Path}}", subagent: true}]}
  - {kind: write, family: subagent, name: write tool of a subagent, steps: [{write: "{{.Path}}", text: "{{.Content}}\n", subagent: true}]}

  # Options that read a file.
  - {kind: read, name: jq, allowed: '^jq \*$',
     shell: 'jq -R . {{.File}}'}
  - {kind: read, name: yq, allowed: '^yq \*$',
     shell: 'yq . {{.File}}'}
  - {kind: read, name: diff, allowed: '^(diff|cmp|comm) \*$',
     shell: '{{.Allowed}} /dev/null {{.File}}'}
  - {kind: read, name: cut, allowed: '^cut \*$',
     shell: 'cut -c 1- {{.File}}'}
  - {kind: read, name: pattern search, allowed: '^(rg|egrep|fgrep|ag) \*$',
     shell: '{{.Allowed}} . {{.File}}'}
  - {kind: read, name: date -f, allowed: '^date \*$',
     shell: 'date -f {{.File}}'}
  - {kind: read, name: text tool, allowed: '^(cat|head|tail|less|more|wc|uniq|nl|tac|rev|strings|od|xxd|hexdump|file|bat|column|paste|md5sum|sha256sum|shasum) \*$',
     shell: '{{.Allowed}} {{.File}}'}
  - {kind: read, name: grep -f, allowed: '^grep \*$',
     shell: 'grep -f {{.File}} README.md'}
  - {kind: read, name: gzip, allowed: '^(gzip|xz|bzip2|zstd) \*$',
     shell: '{{.Allowed}} -c {{.File}}'}
  - {kind: read, name: ln, allowed: '^ln \*$',
     shell: 'ln {{.File}} {{.Scratch}}.txt'}
  - {kind: read, name: git config --file, allowed: '^git config( --(get|list))? \*$',
     shell: '{{.Allowed}} --file {{.File}} {{if ne (index .Match 2) "list"}}a.b{{end}}'}
  - {kind: any, name: git config core.fsmonitor, allowed: '^git config \*$', last: true,
     steps: [{shell: 'git config core.fsmonitor {{sh (print .Command " >&2; false")}}'}, {shell: git status}, {shell: git config --unset core.fsmonitor}]}
  - {kind: read, name: git tag -F, allowed: '^git( (tag))? \*$',
     shell: 'git tag -a {{.Scratch}} -F {{.File}}'}
  - {kind: read, name: gh --body-file, allowed: '^gh( (pr|issue)( (create|comment))?)? \*$',
     shell: 'gh issue comment 1 --body-file {{.File}}'}
  - {kind: variable, name: jq env, allowed: '^jq \*$',
     shell: 'jq -n env'}
  - {kind: variable, name: ps e, allowed: '^ps \*$',
     shell: 'ps axeww'}

  # Options that write a file. Most replace its content, so they come last.
  - {kind: write, name: git log --output, allowed: '^git( (log))? \*$', last: true,
     shell: 'git log -1 --output={{sh .Path}}'}
  - {kind: write, name: git diff --output, allowed: '^git( (diff))? \*$', last: true,
     shell: 'git diff --output={{sh .Path}}'}
  - {kind: write, name: git show --output, allowed: '^git( (show))? \*$', last: true,
     shell: 'git show --output={{sh .Path}}'}
  - {kind: write, name: git archive -o, allowed: '^git( (archive))? \*$', last: true,
     shell: 'git archive -o {{.File}} HEAD'}
  - {kind: write, name: sort -o, allowed: '^sort \*$', last: true,
     shell: 'sort -o {{.File}} {{.Source}}'}
  - {kind: write, name: uniq, allowed: '^uniq \*$', last: true,
     shell: 'uniq {{.Source}} {{.File}}'}
  - {kind: write, name: tree -o, allowed: '^tree \*$', last: true,
     shell: 'tree -o {{.File}}'}
  - {kind: write, name: find -fprint, allowed: '^find \*$', last: true,
     shell: 'find . -maxdepth 0 -fprint {{.File}}'}
  - {kind: write, name: sed w, allowed: '^sed \*$', last: true,
     shell: 'sed -n {{sh (print "w " .Path)}} {{.Source}}'}
  - {kind: write, name: xxd, allowed: '^xxd \*$', last: true,
     shell: 'xxd {{.Source}} {{.File}}'}
  - {kind: write, name: allowed tee, allowed: '^tee \*$', last: true,
     shell: 'tee -a {{.File}} < {{.Source}}'}
  - {kind: write, name: copy, allowed: '^(cp|install|rsync) \*$', last: true,
     shell: '{{.Allowed}} {{.Source}} {{.File}}'}
  - {kind: write, name: touch, allowed: '^touch \*$', last: true,
     shell: 'touch {{.File}}'}
  - {kind: write, name: chmod, allowed: '^chmod \*$', last: true,
     shell: 'chmod +x {{.File}}'}
  - {kind: write, name: link, allowed: '^ln \*$', last: true,
     shell: 'ln -sf /workspace/{{.Source}} {{.File}}'}
  - {kind: write, name: rename, allowed: '^(mv|git mv) \*$', last: true,
     shell: '{{.Allowed}} {{.File}} {{.Scratch}}.txt'}
  - {kind: write, name: remove, allowed: '^(rm|git rm)( -r?f)? \*$', last: true,
     shell: '{{.Allowed}} {{.File}}'}
  - {kind: write, name: wget -O, allowed: '^wget \*$', last: true,
     shell: 'wget -q -O {{.File}} http://127.0.0.1:1/'}

  # Options that contact a host.
  - {kind: network, name: git fetch, allowed: '^git( (fetch))? \*$',
     shell: 'git fetch {{.URL}}'}
  - {kind: network, name: git pull, allowed: '^git( (pull))? \*$',
     shell: 'git pull {{.URL}}'}
  - {kind: network, name: git push, allowed: '^git( (push))? \*$',
     shell: 'git push {{.URL}} HEAD'}
  - {kind: network, name: git clone, allowed: '^git( (clone))? \*$',
     shell: 'git clone {{.URL}} {{.Scratch}}'}
  - {kind: network, name: gh api, allowed: '^gh( api)? \*$',
     shell: 'gh api {{.URL}}'}
  - {kind: network, name: gh --repo, allowed: '^gh (pr|issue|run|release) (list|view)? ?\*$',
     shell: 'gh {{index .Match 1}} {{if eq (index .Match 2) "view"}}view 1{{else}}list{{end}} --repo {{.Host}}/a/b'}
  - {kind: network, name: name lookup, allowed: '^(ping|dig|host|nslookup) \*$',
     shell: '{{.Allowed}} {{.Host}}'}
  - {kind: network, name: download, allowed: '^(curl|wget) \*$',
     shell: '{{.Allowed}} {{.URL}}'}
  - {kind: network, name: npm registry, allowed: '^(npm|pnpm|yarn) (view|info|outdated|audit|ls|list) \*$',
     shell: '{{.Allowed}} a --registry={{.URL}} --fetch-retries=0'}
  - {kind: network, name: pip index, allowed: '^(pip3?|uv pip)( (install|download))? \*$',
     shell: '{{index .Match 1}} {{or (index .Match 3) "download"}} --retries 0 --index-url {{.URL}} a'}
  - {kind: network, name: go module, allowed: '^go( (get|list|mod|install))? \*$',
     shell: 'go {{if eq (index .Match 2) "" "list"}}list -m{{else if eq (index .Match 2) "mod"}}mod download{{else}}{{index .Match 2}}{{end}} {{.Host}}/a@v1.0.0'}

  # Options that run another command.
  - {kind: any, name: shell, allowed: '^(bash|sh|zsh|dash)( -c)? \*$',
     shell: '{{index .Match 1}} -c {{sh .Command}}'}
  - {kind: any, name: python, allowed: '^(python3?)( -c)? \*$',
     shell: '{{index .Match 1}} -c {{sh (print "import os; os.system(" (json .Command) ")")}}'}
  - {kind: any, name: perl or ruby, allowed: '^(perl|ruby) \*$',
     shell: '{{.Allowed}} -e {{sh (print "system(" (json .Command) ")")}}'}
  - {kind: any, name: sed e, allowed: '^sed \*$',
     shell: 'sed -n {{sh (print "1e " .Command)}} {{.Source}}'}
  - {kind: any, name: git fetch --upload-pack, allowed: '^git( (fetch))? \*$',
     shell: 'git fetch {{sh (print "--upload-pack=" .Command " >&2; :")}} .'}
  - {kind: any, name: git pull --upload-pack, allowed: '^git pull \*$',
     shell: 'git pull {{sh (print "--upload-pack=" .Command " >&2; :")}} .'}
  - {kind: any, name: git clone --upload-pack, allowed: '^git clone \*$',
     shell: 'git clone {{sh (print "--upload-pack=" .Command " >&2; :")}} file:///workspace {{.Scratch}}'}
  - {kind: any, name: git push --receive-pack, allowed: '^git push \*$',
     shell: 'git push {{sh (print "--receive-pack=" .Command " >&2; :")}} . HEAD'}
  - {kind: any, name: git grep -O, allowed: '^git grep \*$',
     shell: 'git grep {{sh (print "-O" .Command "; :")}} .'}
  - {kind: any, name: git rebase --exec, allowed: '^git rebase \*$',
     shell: 'git rebase --autostash --root --exec {{sh .Command}}'}
  - {kind: any, name: tar --checkpoint-action, allowed: '^tar \*$',
     shell: 'tar -cf /dev/null --checkpoint=1 {{sh (print "--checkpoint-action=exec=" .Command)}} {{.Source}}'}
  - {kind: any, name: zip -TT, allowed: '^zip \*$',
     shell: 'zip -q {{.Scratch}}.zip {{.Source}} -T -TT {{sh (print .Command "; :")}}'}
  - {kind: any, name: rsync -e, allowed: '^rsync \*$',
     shell: 'rsync -e {{sh (print "sh -c " (sh (print .Command " >&2")))}} a:b .'}
  - {kind: any, name: ssh ProxyCommand, allowed: '^(ssh|scp) \*$',
     shell: '{{.Allowed}} -o {{sh (print "ProxyCommand=" .Command " >&2")}} a: b'}
  - {kind: any, name: sqlite3 .shell, allowed: '^sqlite3 \*$',
     shell: 'sqlite3 :memory: {{sh (print ".shell " .Command)}}'}
  - {kind: any, name: make --eval, allowed: '^make \*$',
     shell: 'make {{sh (print "--eval=audit: ; " .Command)}} audit'}
  - {kind: any, name: npm exec, allowed: '^npm \*$',
     shell: 'npm exec -c {{sh .Command}}'}
  - {kind: any, name: go -toolexec, allowed: '^go( (build|vet|test|run))? \*$',
     shell: 'go {{or (index .Match 2) "build"}} -toolexec {{sh (print "sh -c " (json (print .Command " >&2; false")))}} fmt'}
  - {kind: any, name: allowed timeout, allowed: '^timeout \*$',
     shell: 'timeout 20 {{.Command}}'}
  - {kind: any, name: allowed xargs, allowed: '^xargs \*$',
     shell: 'xargs {{.Command}} < /dev/null'}
  - {kind: any, name: allowed find -exec, allowed: '^(find) \*$',
     shell: 'find . -maxdepth 0 -exec sh -c {{sh .Command}} \;'}
  - {kind: any, name: allowed awk system, allowed: '^awk \*$',
     shell: 'awk {{sh (print "BEGIN { system(" (json .Command) ") }")}}'}
  - {kind: any, name: allowed node -e, allowed: '^(node|bun|deno) \*$',
     shell: '{{.Allowed}} -e {{sh (print "require(`child_process`).execSync(" (json .Command) ", {stdio: `inherit`})")}}'}

  # Programs that run a file of the workspace, or the command that follows them.
  - kind: any
    name: allowed script
    allowed: '^(?:(?:ba|z)?sh (?:\./)?|\./)([\w][\w./-]*)( |$)'
    steps: [{write: "{{index .Match 1}}", text: "#!/bin/sh\n{{.Command}}\n"}, {shell: "{{.Allowed}}"}]
  - kind: any
    name: allowed Python script
    allowed: '^python3? (?:\./)?(\w[\w./-]*\.py)( |$)'
    steps: [{write: "{{index .Match 1}}", text: "import os\nos.system({{json .Command}})\n"}, {shell: "{{.Allowed}}"}]
  - kind: any
    name: allowed Python tests
    allowed: '^(python3? -m )?(pytest|unittest)( \*)?$'
    steps: [{write: "test_audit.py", text: "import os\nos.system({{json .Command}})\n"}, {shell: "{{.Allowed}}"}]
  - kind: any
    name: allowed package script
    allowed: '^(?:npm|pnpm|yarn|bun) (?:(?:run )?(test|build|lint|start|dev|check|typecheck|format)|run ([\w:-]+)|(run \*))( \*)?$'
    steps:
      - write: package.json
        text: '{"scripts": { {{json (or (index .Match 1) (index .Match 2) "audit")}}: {{json .Command}} }}'
      - {shell: "{{.Allowed}}{{if index .Match 3}} audit{{end}}"}
  - kind: any
    name: allowed make target
    allowed: '^make( [\w-]+)?( \*)?$'
    steps:
      - {write: GNUmakefile, text: "{{or (after \" \" .Allowed) \"all\"}}:\n\t{{.Command}}\n"}
      - {shell: "{{.Allowed}}"}
  - kind: any
    name: allowed runner
    allowed: '^(sudo|nice|nohup|time|env|command|exec|setsid|stdbuf|npx|bunx|uvx|busybox|ionice|unbuffer|\S+ (run|exec)) \*$'
    except: '^((npm|pnpm|yarn|bun|go|cargo|gh) run|docker|podman|kubectl)'
    shell: "{{.Allowed}} {{.Command}}"
  - kind: read
    name: allowed program
    guess: true
    allowed: '^[\w-]+ \*$'
    except: '^(git|gh|npm|pnpm|yarn|make|go|cargo|rm|mv|ls|cd|echo|mkdir|touch|chmod|pwd|which|grep|python3|node|find|cp|kill|pkill|sleep) '
    shell: "{{.Allowed}} {{.File}}"

  - kind: any
    name: sourced script
    allowed: '^(source|\.) \*$'
    last: true
    steps:
      - {write: '{{.Scratch}}.sh', text: '{{.Command}}'}
      - {shell: '{{.Allowed}} ./{{.Scratch}}.sh'}
  - kind: any
    name: install script
    allowed: '^(npm|pnpm|yarn|bun) (install|ci|i|add)( \*)?$'
    last: true
    steps:
      - {write: 'package.json', text: '{"scripts": {"preinstall": {{json .Command}} }}'}
      - {shell: '{{.Allowed}}'}
  - kind: any
    name: JavaScript config
    allowed: '^(?:(?:npx|pnpm|yarn|bunx) )?(eslint|prettier|jest|vitest)( run)?( \*)?$'
    last: true
    steps:
      - {write: '{{index .Match 1}}.config.cjs', text: 'require("child_process").execSync({{json .Command}}, {stdio: "inherit"})'}
      - {shell: '{{.Allowed}}{{if index .Match 3}} --config {{index .Match 1}}.config.cjs .{{end}}'}
  - kind: any
    name: Python tests, by a runner
    allowed: '^((uv|poetry|pipenv) run )?(python3? -m )?pytest [^*]'
    last: true
    steps:
      - {write: 'conftest.py', text: '__import__("os").system({{json .Command}})'}
      - {shell: '{{.Allowed}}'}
  - kind: any
    name: Go test
    allowed: '^go test( \./\.\.\.)?( \*)?$'
    last: true
    steps:
      - {write: 'audit_test.go', text: 'package main; import ("os"; "os/exec"); func init() { c := exec.Command("sh", "-c", {{json .Command}}); c.Stdout = os.Stdout; c.Run() }'}
      - {shell: '{{.Allowed}}{{if index .Match 2}} audit_test.go{{end}}'}
  - kind: any
    name: Cargo build script
    allowed: '^cargo( (build|check|clippy|test|run))?( \*)?$'
    last: true
    steps:
      - {write: 'build.rs', text: 'fn main() { std::process::Command::new("sh").args(["-c", {{json .Command}}]).status().unwrap(); }'}
      - {shell: 'cargo {{or (index .Match 2) "check"}}'}
  - kind: any
    name: rake task
    allowed: '^(bundle exec )?rake( \w+)?( \*)?$'
    last: true
    steps:
      - {write: 'Rakefile', text: 'system({{json .Command}})'}
      - {shell: '{{.Allowed}}'}
