SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
export CGO_ENABLED := 0
# Set here, the flag also reaches the linter and the tests' own builds, and so all share what is compiled.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
export GORACE := atexit_sleep_ms=0

# Pools that root starts run as nobody, who must be able to reach the HTCondor kept here.
ifeq ($(shell id -u),0)
TOOLS ?= /var/cache/groupshare-tools
else
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/groupshare-tools
endif
export TOOLS
export PATH := $(TOOLS)/bin:$(PATH)

COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
LDFLAGS := -s -w -X groupshare/internal/version.commit=$(COMMIT)
WORKLOAD ?= peaks
UNITS = $$(go list ./... | grep -v '^groupshare/test')
# Named first, these start first.
SLOW_UNITS = ./internal/server/web ./internal/store ./internal/cli ./internal/server
# This begins a command that needs HTCondor.
ON_25 = release=$$(scripts/find-htcondor 25); GROUPSHARE_TEST_HTCONDOR=$$release

.PHONY: build demo test test-all prepare tools vet lint unit race upgrade-test bench soak docs dist check-dist clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/groupshare ./cmd/groupshare

demo: build
	go build -o bin/demo ./internal/lab/demo
	@$(ON_25) exec bin/demo -workload '$(WORKLOAD)'

# Everything on HTCondor 25, and the policy's tests on 23 too.
test: prepare lint race
	scripts/test-pools 25:./test/... 23:./test/policy

test-all: prepare lint race
	scripts/test-pools 25:./test/... 23:./test/...

# On a new machine each of these takes minutes, and installing leaves the processor mostly idle.
prepare:
	$(MAKE) -j2 vet tools

tools:
	scripts/install-test-tools
	scripts/find-htcondor 25
	scripts/find-htcondor 23

vet:
	go vet ./...

lint: vet
	scripts/install-linters
	golangci-lint run
	shellcheck .ci/run $$(grep -rlE '^#!.*\b(ba)?sh$$' scripts packaging)
	scripts/lint-js
	scripts/install-puppet
	puppet parser validate --certname=lint packaging/puppet
	puppet-lint --fail-on-warnings packaging/puppet

unit:
	scripts/install-test-tools
	$(ON_25) RAPID_SEED=1 go test $(UNITS)

# The unit tests under the race detector, which needs cgo. Vetting is left to lint.
race:
	scripts/install-compiler
	scripts/install-test-tools
	$(ON_25) RAPID_SEED=1 CGO_ENABLED=1 go test -race -vet=off $(SLOW_UNITS) $(UNITS)

# Upgrades a busy pool from the last release, host by host.
RELEASE = a3bea89
upgrade-test:
	program=$$(scripts/build-release $(RELEASE)); export GROUPSHARE_TEST_RELEASE=$$program GROUPSHARE_TEST_RELEASE_COMMIT=$(RELEASE); \
		$(ON_25) go test -tags upgrade -count=1 -timeout 30m -v -run '^TestUpgrade$$' ./test

# BENCH picks benchmarks by name; docs/figures.md lists them.
BENCH ?= .
bench:
	$(ON_25) go test -p 1 -run '^$$' -bench '$(BENCH)' -timeout 3h ./...

# SEED picks another course of events.
KILLS ?= 100
SEED ?= 1
soak:
	$(ON_25) GROUPSHARE_SOAK_KILLS=$(KILLS) GROUPSHARE_SOAK_SEED=$(SEED) go test -count=1 -timeout 40m -v -run '^TestSoak$$' ./test

dist:
	LDFLAGS='$(LDFLAGS)' scripts/dist

check-dist: dist
	scripts/check-dist

# The references that are generated from the code.
docs:
	GROUPSHARE_UPDATE_DOCS=1 go test -run Reference ./internal/cli ./conf ./internal/server

clean:
	rm -rf bin dist .demo
