version: "2"
linters:
  default: standard
  disable: [govet] # go vet runs by itself
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [depguard], path: '_test\.go$|^(bench/peers|cmd|examples|internal/kernelgen)/'}
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    # Imports point down the table in docs/architecture.md. Each rule forbids the
    # whole module, and allows what lies below; a $ leaves out subpackages.
    depguard:
      rules:
        plumbing:
          files: ["**/internal/{clock,codec,cpu,output,park,relaxed,release,reuse,simd,suggest,text,untyped,xvfb}/*.go", "!**/audio/**"]
          list-mode: lax
          deny: &module [{pkg: github.com/framerail/framerail, desc: imports point down the layout}]
          allow:
            - github.com/framerail/framerail/internal/clock
            - github.com/framerail/framerail/internal/reuse
        eventbus:
          files: ["**/eventbus/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal/clock
            - github.com/framerail/framerail/internal/codec
            - github.com/framerail/framerail/internal/cpu
            - github.com/framerail/framerail/internal/park
            - github.com/framerail/framerail/internal/release
            - github.com/framerail/framerail/internal/untyped
            - github.com/framerail/framerail/internal/reuse
        core:
          files: ["**/internal/{core,pool}/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal
        stage:
          files: ["**/stage/*.go", "**/stage/geom/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal
        pipeline:
          files: ["**/pipeline/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal
            - github.com/framerail/framerail/stage$
        physics:
          files: ["**/physics/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/physics
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal/simd
            - github.com/framerail/framerail/internal/state
            - github.com/framerail/framerail/internal/suggest
            - github.com/framerail/framerail/internal/text
            - github.com/framerail/framerail/stage$
            - github.com/framerail/framerail/stage/geom
        audio:
          files: ["**/audio/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/audio
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal/reuse
            - github.com/framerail/framerail/internal/simd
            - github.com/framerail/framerail/internal/state
            - github.com/framerail/framerail/internal/suggest
            - github.com/framerail/framerail/internal/text
            - github.com/framerail/framerail/stage$
            - github.com/framerail/framerail/stage/geom
        ai:
          files: ["**/ai/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/ai
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal/simd
            - github.com/framerail/framerail/internal/state
            - github.com/framerail/framerail/internal/suggest
            - github.com/framerail/framerail/internal/text
            - github.com/framerail/framerail/stage$
            - github.com/framerail/framerail/stage/geom
        render:
          files: ["**/render/**", "!**/render/window/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/render$
            - github.com/framerail/framerail/render/internal
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal/reuse
            - github.com/framerail/framerail/internal/simd
            - github.com/framerail/framerail/internal/state
            - github.com/framerail/framerail/internal/suggest
            - github.com/framerail/framerail/internal/text
            - github.com/framerail/framerail/stage$
            - github.com/framerail/framerail/stage/geom
        entity-and-input:
          files: ["**/stage/{entity,input}/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/stage/entity
            - github.com/framerail/framerail/internal/output
            - github.com/framerail/framerail/pipeline$
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal/reuse
            - github.com/framerail/framerail/internal/simd
            - github.com/framerail/framerail/internal/state
            - github.com/framerail/framerail/internal/suggest
            - github.com/framerail/framerail/internal/text
            - github.com/framerail/framerail/stage$
            - github.com/framerail/framerail/stage/geom
        connectors:
          files: ["**/stage/{component,script,stagetest}/**", "**/render/window/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal
            - github.com/framerail/framerail/pipeline$
            - github.com/framerail/framerail/stage
            - github.com/framerail/framerail/physics
            - github.com/framerail/framerail/audio
            - github.com/framerail/framerail/ai
            - github.com/framerail/framerail/render
        remote:
          files: ["**/pipeline/{remote,netplay}/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/framerail/framerail/eventbus
            - github.com/framerail/framerail/internal
            - github.com/framerail/framerail/pipeline
            - github.com/framerail/framerail/stage
formatters:
  enable: [gofmt]
run:
  relative-path-mode: cfg
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
