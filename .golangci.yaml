version: "2"

run:
  build-tags: [bench, compose, deb, e2e, ironic, kubernetes, metal3, rbac, sushy, tempest, week]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - testifylint
    - unconvert
    - unparam
    - usetesting

  settings:
    # The arrows between our packages. A name covers its subpackages unless it
    # ends in $. Every rule that matches a file applies to it.
    depguard:
      rules:
        api:
          list-mode: lax
          files: ["${base-path}/api/**", "!$test", "!${base-path}/api/apitest/**"]
          allow: [unironic/api, unironic/conductor, unironic/db, unironic/drivers, unironic/openapi, unironic/internal]
          deny: &our-other-packages
            - pkg: unironic/
              desc: see the layout in docs/architecture.md
        api-handlers: # They read through the catalog and write through intake, and never see the store.
          list-mode: lax
          files: ["${base-path}/api/v1/**", "${base-path}/api/ops/**", "!$test"]
          allow:
            - unironic/api/auth
            - unironic/api/rest$
            - unironic/api/v1
            - unironic/conductor/console$
            - unironic/conductor/explain
            - unironic/conductor/find
            - unironic/conductor/importing
            - unironic/conductor/inspection
            - unironic/conductor/intake
            - unironic/conductor/lifecycle
            - unironic/conductor/plan
            - unironic/conductor/rollout
            - unironic/conductor/sensors/series
            - unironic/conductor/steps
            - unironic/db/catalog
            - unironic/db/model
            - unironic/drivers$
            - unironic/drivers/registry
            - unironic/internal
            - unironic/openapi
          deny: *our-other-packages
        api-rest:
          list-mode: lax
          files: ["${base-path}/api/rest/**", "!$test"]
          allow: [unironic/db/model, unironic/internal]
          deny: *our-other-packages
        api-auth-and-ui:
          list-mode: lax
          files: ["${base-path}/api/auth/**", "${base-path}/api/ui/**", "!$test"]
          allow: [unironic/api/auth, unironic/api/rest$, unironic/db/model, unironic/internal]
          deny: *our-other-packages
        conductor:
          list-mode: lax
          files: ["${base-path}/conductor/**", "!$test"]
          allow: [unironic/conductor, unironic/db, unironic/drivers, unironic/pxe, unironic/internal]
          deny: *our-other-packages
        capabilities-only:
          list-mode: lax
          files: ["${base-path}/api/**", "${base-path}/conductor/**"]
          deny:
            - pkg: unironic/drivers/redfish
              desc: ask drivers/registry for a capability
            - pkg: unironic/drivers/ipmi
              desc: ask drivers/registry for a capability
        plan:
          list-mode: lax
          files: ["${base-path}/conductor/plan/**"]
          allow: [unironic/conductor/plan, unironic/db/model, unironic/drivers, unironic/internal, unironic/pxe]
          deny: *our-other-packages
        transition:
          list-mode: lax
          files: ["${base-path}/conductor/transition/**", "!$test"]
          deny:
            - pkg: unironic/conductor$
              desc: the runner and intake build on transition
            - pkg: unironic/conductor/intake
              desc: the runner and intake build on transition
        conductor-reaches-pxe-through-steps:
          list-mode: lax
          files: ["${base-path}/conductor/*.go", "!$test"]
          deny:
            - pkg: unironic/pxe
              desc: only conductor/steps prepares what machines boot
        lifecycle:
          list-mode: lax
          files: ["${base-path}/conductor/lifecycle/**"]
          allow: [unironic/conductor/lifecycle, unironic/db/model]
          deny: *our-other-packages
        explain:
          list-mode: lax
          files: ["${base-path}/conductor/explain/**"]
          allow: [unironic/conductor/audit, unironic/conductor/explain, unironic/conductor/lifecycle, unironic/conductor/plan, unironic/db/model, unironic/internal]
          deny: *our-other-packages
        audit:
          list-mode: lax
          files: ["${base-path}/conductor/audit/**"]
          allow: [unironic/db/model, unironic/drivers$, unironic/internal]
          deny: *our-other-packages
        query:
          list-mode: lax
          files: ["${base-path}/conductor/find/query/**"]
          allow: [unironic/conductor/explain, unironic/conductor/find/query, unironic/conductor/lifecycle, unironic/db/model, unironic/internal]
          deny: *our-other-packages
        health:
          list-mode: lax
          files: ["${base-path}/conductor/health/**"]
          allow: [unironic/db/model, unironic/drivers$]
          deny: *our-other-packages
        steps:
          list-mode: lax
          files: ["${base-path}/conductor/steps/**", "!$test"]
          allow: [unironic/conductor/audit, unironic/conductor/health, unironic/conductor/plan, unironic/conductor/steps, unironic/db/model, unironic/drivers, unironic/pxe, unironic/internal]
          deny: *our-other-packages
        drivers:
          list-mode: lax
          files: ["${base-path}/drivers/*.go", "!$test"]
          deny: *our-other-packages
        protocols:
          list-mode: lax
          files: ["${base-path}/drivers/*/**", "!$test"]
          allow: [unironic/drivers, unironic/internal]
          deny: *our-other-packages
        simulator:
          list-mode: lax
          files: ["${base-path}/drivers/sim/**", "!$test"]
          allow: [unironic/drivers/sim]
          deny: *our-other-packages
        pxe:
          list-mode: lax
          files: ["${base-path}/pxe/**", "!$test"]
          allow: [unironic/pxe, unironic/internal]
          deny: *our-other-packages
        db:
          list-mode: lax
          files: ["${base-path}/db/**", "!$test"]
          allow: [unironic/db, unironic/migrations, unironic/internal]
          deny: *our-other-packages
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**"]
          allow: [unironic/internal/keystone/keystonetest]
          deny: *our-other-packages
        embedded:
          list-mode: lax
          files: ["${base-path}/migrations/**", "${base-path}/openapi/**"]
          allow: [unironic/migrations, unironic/openapi]
          deny: *our-other-packages
        integration:
          list-mode: lax
          files: ["${base-path}/integration/**"]
          allow: [unironic/db/dbtest, unironic/drivers/sim, unironic/integration, unironic/internal/keystone/keystonetest, unironic/pxe/oci/ocitest, unironic/pxe/pxetest]
          deny: *our-other-packages
        product:
          list-mode: lax
          files: [$all, "!$test", "!${base-path}/db/dbtest/**", "!${base-path}/api/apitest/**", "!${base-path}/integration/**"]
          deny:
            - pkg: unironic/api/apitest
              desc: it is for tests
            - pkg: unironic/api/rest/resttest
              desc: it is for tests
            - pkg: unironic/db/dbtest
              desc: it is for tests
            - pkg: unironic/internal/keystone/keystonetest
              desc: it is for tests
            - pkg: unironic/pxe/pxetest
              desc: it is for tests
            - pkg: unironic/pxe/oci/ocitest
              desc: it is for tests
        simulation:
          list-mode: lax
          files: [$all, "!$test", "!${base-path}/cmd/**", "!${base-path}/drivers/sim/**", "!${base-path}/integration/**"]
          deny:
            - pkg: unironic/drivers/sim
              desc: only tests and the demo and sim commands simulate hardware
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: exported # a comment that only repeats the name is noise
          disabled: true
    staticcheck:
      checks:
        - all
        - -ST1005 # errors are shown to people, and may start with a name or be Ironic's sentence
        - -ST1020 # these three want every comment to start with the name
        - -ST1021
        - -ST1022
    testifylint:
      disable:
        - require-error # assert is right for independent checks, and in goroutines

  exclusions:
    presets:
      - std-error-handling # closing what was only read, and printing, have no error to act on
    rules:
      - path: _test\.go$ # a test's own timeout bounds its calls
        linters: [noctx]
      - linters: [revive] # staticcheck's ST1005, turned off above
        text: "^error-strings:"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [unironic/]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
