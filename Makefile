SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
export CGO_ENABLED := 0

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
RACED = TestLendAndRecall|TestConfigChangesUnderRunningJobs|TestCordonsByHand

.PHONY: build demo test test-all lint unit race bench soak docs dist check-dist clean

build:
	go build -trimpath -ldflags '$(LDFLAGS)' -o bin/groupshare ./cmd/groupshare

demo: build
	go build -trimpath -o bin/demo ./internal/lab/demo
	@release=$$(scripts/find-htcondor 25); GROUPSHARE_TEST_HTCONDOR=$$release exec bin/demo -workload '$(WORKLOAD)'

# Everything on HTCondor 25, and the policy's tests on 23 too.
test: lint race
	scripts/test-pools 25 ./test/...
	scripts/test-pools 23 ./test/policy

test-all: lint race
	scripts/test-pools 25 ./test/...
	scripts/test-pools 23 ./test/...

lint:
	scripts/install-linters
	go vet -trimpath ./...
	GOFLAGS="$$(go env GOFLAGS) -trimpath" golangci-lint run
	shellcheck .ci/run $$(grep -rlE '^#!.*\b(ba)?sh$$' scripts packaging)
	scripts/lint-js

unit:
	scripts/install-test-tools
	release=$$(scripts/find-htcondor 25); GROUPSHARE_TEST_HTCONDOR=$$release RAPID_SEED=1 \
		go test -trimpath $(UNITS)

# The unit tests and some real pools, under the race detector. Only this needs cgo.
race: export CGO_ENABLED := 1
race: export GORACE := atexit_sleep_ms=0
race:
	scripts/install-compiler
	scripts/install-test-tools
	release=$$(scripts/find-htcondor 25); GROUPSHARE_TEST_HTCONDOR=$$release RAPID_SEED=1 \
		go test -trimpath -race $(UNITS)
	GOFLAGS="$$(go env GOFLAGS) -race -trimpath" scripts/test-pools 25 -run '^($(RACED))$$' ./test

# BENCH picks benchmarks by name; docs/figures.md lists them.
BENCH ?= .
bench:
	release=$$(scripts/find-htcondor 25); GROUPSHARE_TEST_HTCONDOR=$$release \
		go test -trimpath -p 1 -run '^$$' -bench '$(BENCH)' -timeout 3h ./...

# SEED picks another course of events.
KILLS ?= 100
SEED ?= 1
soak:
	GROUPSHARE_SOAK_KILLS=$(KILLS) GROUPSHARE_SOAK_SEED=$(SEED) scripts/test-pools 25 -v -run '^TestSoak$$' ./test

dist:
	LDFLAGS='$(LDFLAGS)' scripts/dist

check-dist: dist
	scripts/check-dist

# The references that are generated from the code.
docs:
	GROUPSHARE_UPDATE_DOCS=1 go test -trimpath -run Reference ./internal/cli ./conf ./internal/server

clean:
	rm -rf bin dist .demo
