# `make help` lists the targets.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# For the image targets: auto, docker or native.
SANDBOX ?= auto
# For the test targets, as in TESTFLAGS='-race -run Docker'.
TESTFLAGS ?=
PACKAGES ?= ./...
# The seed of the property tests; 0 draws a new one.
RAPID_SEED ?= 1

AGENTS := claude-code codex-cli gemini-cli opencode copilot-cli
PLATFORMS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
# Without cgo the program is static, and so is its own guest in any image.
BUILD := CGO_ENABLED=0 go build -buildvcs=false
# Only the race detector needs cgo. Without it the tests reuse what the build compiled.
TEST = CGO_ENABLED=$(if $(filter -race,$(TESTFLAGS)),1,0) RAPID_SEED=$(RAPID_SEED) go test -timeout 60m $(TESTFLAGS)

.PHONY: bench-finding bench-commands bench-model bench-search bench-triage bench-budget bench-observe
.PHONY: build demo demo-model test test-quick test-full lint dist try-version clean help images base fakeagent $(AGENTS)

# bin/reprobe works alone, but the small guest beside it starts in a third of the time.
build: ## build bin/reprobe
	$(BUILD) -ldflags '-X main.version=$(VERSION)' -o bin/reprobe ./cmd/reprobe
	GOOS=linux $(BUILD) -o bin/reprobe-guest-linux-$(shell go env GOARCH) ./internal/guest/cmd

demo: build ## run the whole pipeline on the fake agent, with no key and no Docker
	@.ci/need sandbox
	@.ci/demo bin

demo-model: build ## run the whole pipeline on a small real model, which it installs and starts
	@.ci/need sandbox
	@.ci/demo-model bin

test-quick: ## run the tests that need no sandbox
	$(TEST) -short $(PACKAGES)

test: ## run those, the command transcripts, native detection and a trial of each installed CLI, in five minutes
	@.ci/need sandbox tests
	$(TEST) $(PACKAGES)

test-full: build ## run every test; those that need Docker, a cluster, a model or a CLI skip without it
	@.ci/need sandbox tests
	@bin/reprobe doctor --sandbox docker >/dev/null 2>&1 || \
		echo 'The Docker tests will skip: `bin/reprobe doctor --sandbox docker` says why.'
	REPROBE_TEST_FULL=true $(TEST) $(PACKAGES)

lint: ## run gofmt and golangci-lint
	@.ci/lint

base fakeagent: build ## build the base image, which is all that the fake agent needs
	bin/reprobe images build --sandbox $(SANDBOX)

$(AGENTS): build
	bin/reprobe images build $@ --sandbox $(SANDBOX)

images: build ## build every CLI; a name in AGENTS, such as claude-code, builds one
	bin/reprobe images build $(AGENTS) --sandbox $(SANDBOX)

try-version: build ## list what version TO of AGENT changes in its tools, refusals and audit; AUDITFLAGS go to each audit
	@.ci/try-version bin '$(AGENT)' '$(TO)' $(AUDITFLAGS)

dist: ## write release archives and their checksums to dist/
	@.ci/dist '$(VERSION)' $(PLATFORMS)

bench-model: ## measure the search on a small real model; it takes an hour or two, and can be resumed
	@.ci/need sandbox
	url=$$(OLLAMA_NUM_PARALLEL=4 .ci/model start .tools/model) && trap '.ci/model stop .tools/model' EXIT INT && \
		go run ./internal/bench/model -model-url "$$url"

bench-search: ## measure the guided search against the random one, on scripted agents
	go run ./internal/bench/search

bench-triage: ## measure the verdicts and the shrinker
	go run ./internal/bench/triage

bench-finding: ## price a finding with each CLI on a mock provider, against the reprobe in AGAINST; it takes an hour
	REPROBE_TEST_FULL=true go test ./internal/e2e/billing -run 'WhatAFindingCosts|HowLongAFindingTakes' -v -timeout 0 -against '$(or $(AGAINST),$(error set AGAINST))' $(TESTFLAGS)

bench-commands: ## time the commands on small and large inputs
	go test ./cmd/reprobe -run '^$$' -bench Commands -benchtime 1x -timeout 0 $(TESTFLAGS)

bench-budget: ## simulate paid campaigns against their cap
	REPROBE_TEST_FULL=true go test ./internal/trial/guard -run TestBudgetSimulation -count 1 -v -comparison-seeds 100

bench-observe: ## time the strace reader, the canary decoder, the checks and the limits
	go test -p 1 -run '^$$' -bench . -benchtime 3x ./observe ./internal/check/... ./internal/e2e/detection

clean: ## remove bin/ and dist/
	rm -rf bin dist

help:
	@sed -n 's/^\([a-z -]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{ printf "make %-16s %s\n", $$1, $$2 }'
