version: "2"
run:
  build-tags: [upgrade]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # The import rules of docs/architecture.md. The longest matching prefix wins, and $ ends an exact path.
    depguard:
      rules:
        pool:
          files: ["${config-path}/internal/pool/*.go"]
          list-mode: lax
          deny:
            - {pkg: groupshare/, desc: pool imports nothing of ours}
        api:
          files: ["${config-path}/internal/api/*.go"]
          list-mode: lax
          allow: [groupshare/internal/pool]
          deny:
            - {pkg: groupshare/, desc: "wire types are the API's own, so it imports only pool"}
        pure:
          files:
            - "${config-path}/conf/**"
            - "${config-path}/controller/*.go"
            - "${config-path}/controller/{plan,tuning,merit,allocation}/*.go"
            - "${config-path}/accounting/billing/*.go"
            - "${config-path}/recovery/cordon/*.go"
            - "${config-path}/toolkit/jobsite/*.go"
            - "${config-path}/internal/{format,htcondor,planning}/**"
            - "!$test"
          list-mode: lax
          allow:
            - groupshare/conf
            - groupshare/controller$
            - groupshare/controller/plan
            - groupshare/controller/tuning
            - groupshare/controller/merit
            - groupshare/accounting/billing
            - groupshare/internal/format/
            - groupshare/internal/htcondor
            - groupshare/internal/planning/
            - groupshare/internal/pool
          deny:
            - {pkg: groupshare/, desc: "a pure package imports only pure ones, and so neither store nor api"}
        controller:
          files: ["${config-path}/controller/**"]
          list-mode: lax
          deny:
            - {pkg: groupshare/accounting, desc: &apart "features never import each other: declare what you need, and let server connect it"}
            - {pkg: groupshare/recovery, desc: *apart}
            - {pkg: groupshare/toolkit, desc: *apart}
        accounting:
          files: ["${config-path}/accounting/**"]
          list-mode: lax
          deny:
            - {pkg: groupshare/controller, desc: *apart}
            - {pkg: groupshare/recovery, desc: *apart}
            - {pkg: groupshare/toolkit, desc: *apart}
        recovery:
          files: ["${config-path}/recovery/**"]
          list-mode: lax
          deny:
            - {pkg: groupshare/controller, desc: *apart}
            - {pkg: groupshare/accounting, desc: *apart}
            - {pkg: groupshare/toolkit, desc: *apart}
        toolkit:
          files: ["${config-path}/toolkit/**"]
          list-mode: lax
          deny:
            - {pkg: groupshare/controller, desc: *apart}
            - {pkg: groupshare/accounting, desc: *apart}
            - {pkg: groupshare/recovery, desc: *apart}
        foundation:
          files: ["${config-path}/conf/**", "${config-path}/internal/{atomicfile,format,htcondor,notice,stats,store,version}/**"]
          list-mode: lax
          deny:
            - {pkg: groupshare/controller, desc: &below "what the features stand on imports none of them"}
            - {pkg: groupshare/accounting, desc: *below}
            - {pkg: groupshare/recovery, desc: *below}
            - {pkg: groupshare/toolkit, desc: *below}
        one-way:
          files: ["$all", "!${config-path}/cmd/**", "!${config-path}/test/**", "!${config-path}/internal/{cli,server,planning,lab}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: groupshare/internal/agent, desc: &above "this puts the features together, so nothing below it imports it"}
            - {pkg: groupshare/internal/backup, desc: *above}
            - {pkg: groupshare/internal/cli, desc: *above}
            - {pkg: groupshare/internal/planning, desc: *above}
            - {pkg: groupshare/internal/server, desc: *above}
        product:
          files: ["$all", "!${config-path}/internal/{lab,store}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: groupshare/internal/lab, desc: the lab is for tests and the demo}
            - {pkg: go.etcd.io/bbolt, desc: only store touches bbolt}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
