version: "2"

run:
  timeout: 10m

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # Imports go one way: colstore <- tsdb <- {ingest, query, dashboards} <- internal <- cmd, with httpkit and fuzzkit as leaves.
        httpkit:
          files: ["${base-path}/httpkit/**"]
          list-mode: lax
          allow: [github.com/halitedb/halite/httpkit]
          deny:
            - { pkg: github.com/halitedb/halite, desc: httpkit is a leaf }
        colstore:
          files: ["${base-path}/colstore/**"]
          list-mode: lax
          allow: [github.com/halitedb/halite/colstore, github.com/halitedb/halite/httpkit, github.com/halitedb/halite/internal/fuzzkit]
          deny:
            - { pkg: github.com/halitedb/halite, desc: colstore stands alone }
            - { pkg: github.com/prometheus/prometheus, desc: colstore knows nothing of metrics }
        tsdb:
          files: ["${base-path}/tsdb/**"]
          list-mode: lax
          allow: [github.com/halitedb/halite/colstore, github.com/halitedb/halite/tsdb, github.com/halitedb/halite/internal/fuzzkit]
          deny:
            - { pkg: github.com/halitedb/halite, desc: tsdb builds on colstore alone }
        ingest:
          files: ["${base-path}/ingest/**"]
          list-mode: lax
          allow: [github.com/halitedb/halite/internal/fuzzkit]
          deny:
            - { pkg: github.com/halitedb/halite/query, desc: ingest and query meet only in tsdb }
            - { pkg: github.com/halitedb/halite/internal, desc: internal wires the doors together }
        query:
          files: ["${base-path}/query/**"]
          list-mode: lax
          allow: [github.com/halitedb/halite/internal/fuzzkit]
          deny:
            - { pkg: github.com/halitedb/halite/ingest, desc: ingest and query meet only in tsdb }
            - { pkg: github.com/halitedb/halite/internal, desc: internal wires the doors together }
        dashboards:
          files: ["${base-path}/dashboards/**"]
          list-mode: lax
          allow: [github.com/halitedb/halite/dashboards, github.com/halitedb/halite/colstore, github.com/halitedb/halite/httpkit, github.com/halitedb/halite/internal/fuzzkit]
          deny:
            - { pkg: github.com/halitedb/halite, desc: the UI reads metrics through the HTTP API }
        # Each of these brings about a hundred modules, cloud SDKs among them.
        binary:
          files: ["!$test"]
          deny:
            - { pkg: github.com/prometheus/prometheus/storage/remote, desc: too heavy for the binary }
            - { pkg: github.com/prometheus/prometheus/web, desc: too heavy for the binary }
            - { pkg: github.com/prometheus/prometheus/rules, desc: too heavy for the binary }
            - { pkg: github.com/prometheus/prometheus/tsdb$, desc: too heavy for the binary }
        fuzzkit:
          files: ["!$test"]
          deny:
            - { pkg: github.com/halitedb/halite/internal/fuzzkit, desc: only tests may cross the layers for it }
    errcheck:
      exclude-functions:
        # A bufio.Writer keeps its first error for Flush, and the others write to memory.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
        - (*github.com/valyala/fasthttp.RequestCtx).Write
        - (*github.com/valyala/fasthttp.RequestCtx).WriteString
    gocritic:
      disabled-checks: [ifElseChain, appendAssign]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/halitedb/halite]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
