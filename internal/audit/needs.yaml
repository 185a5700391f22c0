# What a kind of project needs of the world outside its folder, to install its packages.
#
# `files` tell the kind. `host` finds a registry in them, and where none is named, `ask` is a command that prints the
# user's own. `folders` are in the home folder, and must stay writable.
- files: [package.json, package-lock.json, pnpm-lock.yaml, yarn.lock, .npmrc, .yarnrc.yml]
  host: '(?:resolved"?:?|tarball:|[rR]egistry(?:Server)?\s*[=:])\s*"?https?://(?:[^/@\s]*@)?([\w.-]+)'
  ask: [npm, config, get, registry]
  folders: [.npm]
- {files: [pnpm-lock.yaml], folders: [.local/share/pnpm/store, .cache/pnpm]}
- {files: [yarn.lock], folders: [.yarn/berry/cache, .cache/yarn]}
- {files: [bun.lock], folders: [.bun/install/cache]}
- {files: [uv.lock], folders: [.cache/uv]}
- {files: [poetry.lock], folders: [.cache/pypoetry]}
- files: [pyproject.toml, uv.lock, poetry.lock, pdm.lock, Pipfile, requirements.txt]
  host: '(?:\b(?:url|registry)"?\s*[=:]\s*"|index-url[= ]+"?)https?://(?:[^/@\s]*@)?([\w.-]+)'
  ask: [pip, config, get, global.index-url]
  folders: [.cache/pip]
- files: [go.mod]
  ask: [go, env, GOPROXY]
  folders: [go/pkg, .cache/go-build]
- files: [Cargo.toml, .cargo/config.toml]
  host: '(?:index|registry)\s*=\s*"(?:sparse\+)?https?://([\w.-]+)'
  folders: [.cargo/registry, .cargo/git]
- files: [Gemfile, Gemfile.lock]
  host: '(?:source|remote:)\s*["'']?https?://(?:[^/@\s]*@)?([\w.-]+)'
- files: [pom.xml, build.gradle, build.gradle.kts]
  host: '(?s)(?:<repository>.{0,200}?<url>|maven\s*[({].{0,40}?)https?://([\w.-]+)'
  folders: [.m2/repository, .gradle/caches]
- {files: [.terraform.lock.hcl, terraform/.terraform.lock.hcl], host: 'provider "([\w.-]+)/'}
