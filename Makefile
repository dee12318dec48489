VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 10s
IMAGE    ?= unironic:dev

SUSHY_TAGS = sushy
BENCHMARK = go test -tags bench ./integration -run '^$$' -benchtime 1x -timeout 2h -v -bench

.DEFAULT_GOAL := help
.PHONY: help build demo test test-quick lint tempest crash chaos slow-bmc memory fuzz e2e e2e-sushy e2e-metal3 test-metal3 test-kubernetes test-ironic test-keystone test-rbac test-week bench scale soak image test-compose test-deb dist clean
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/unironic
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o bin/unironic ./cmd/unironic

demo: build ## Deploy a simulated rack; installs PostgreSQL if it is missing
	@scripts/install-packages demo
	bin/unironic demo

# Debug information costs build time, and neither a stack trace nor a race report needs it.
# The timeout is for a busy machine. A test that is stuck fails by itself, after two minutes without progress.
test: export GOFLAGS := $(shell go env GOFLAGS) -gcflags=all=-dwarf=false
test: ## Vet, lint and test with the race detector; installs missing packages
	@scripts/golangci-lint version & scripts/install-packages test && wait $$!
	@GOFLAGS="$$GOFLAGS -race" $(MAKE) --no-print-directory lint # so that it shares the tests' build
	go test -race -vet off -parallel $$(($$(getconf _NPROCESSORS_ONLN) * 2)) -timeout 90m ./...

# Several packages mostly wait, so more of them run at once than there are cores.
test-quick: ## Run the unit tests, without the race detector or the conformance replay; needs only PostgreSQL
	@scripts/install-packages demo
	CI= go test -vet off -p 8 -parallel 8 -skip TestRecordedAnswersOfIronic $$(go list ./... | grep -vx unironic/integration)

lint: ## Vet and lint all code, tests included
	GOGC=400 go vet -tags bench,compose,deb,e2e,ironic,kubernetes,metal3,rbac,sushy,tempest,week ./...
	GOGC=200 scripts/golangci-lint run --allow-parallel-runners ./...

tempest: ## Run Ironic's own API tests
	@scripts/install-packages tempest
	go test -tags tempest ./api -run TestTempest -v -count 1 -timeout 30m

crash: ## Kill the conductor before and after every hardware call, reads included
	@scripts/install-packages demo
	UNIRONIC_CRASH=full go test ./integration -run TestCrash -v -count 1 -timeout 60m

chaos: ## Deploy under random kills and faults; SEED=n repeats a run
	@scripts/install-packages demo
	UNIRONIC_CHAOS=full $(if $(SEED),UNIRONIC_CHAOS_SEED=$(SEED)) go test ./integration -run TestChaos -v -count 1 -timeout 60m

slow-bmc: ## Work on simulated BMCs that take as long as slow real ones, with the default timeouts
	@scripts/install-packages demo
	UNIRONIC_SLOW=full go test ./integration -run TestSlowBMCs -v -count 1 -timeout 40m

memory: ## Measure the peak memory under each kind of large request; RUN=regexp picks some
	@scripts/install-packages demo
	UNIRONIC_MEMORY=full go test ./integration -run 'TestLargeRequestsFitThePodsMemory/$(RUN)' -v -count 1 -timeout 60m

fuzz: ## Run each fuzz target for FUZZTIME (10s)
	scripts/fuzz $(FUZZTIME)

e2e: build ## Boot and deploy QEMU machines with the real agent; needs root; RUN=regexp picks tests
	@scripts/install-packages e2e
	integration/e2e/images/build .cache/e2e
	go test -tags e2e ./integration/e2e -run '$(RUN)' -v -count 1 -timeout 90m

e2e-sushy: build ## The same through sushy-tools and libvirt; SUSHY_TOOLS names its source folder; needs root
	@test -f '$(SUSHY_TOOLS)/sushy_tools/emulator/main.py' || \
		{ echo 'Set SUSHY_TOOLS to a checkout of https://opendev.org/openstack/sushy-tools; see docs/testing.md' >&2; exit 1; }
	@scripts/install-packages sushy
	integration/e2e/images/build .cache/e2e
	SUSHY_TOOLS='$(abspath $(SUSHY_TOOLS))' go test -tags $(SUSHY_TAGS) ./integration/e2e ./cmd/unironic/internal/checker -p 1 -run '$(RUN)' -v -count 1 -timeout 120m

e2e-metal3: ## Have the real operator provision such a guest; needs what e2e-sushy and test-metal3 need
	@$(MAKE) --no-print-directory e2e-sushy SUSHY_TAGS=sushy,metal3 RUN=TestOperator

test-metal3: build ## Run the real baremetal-operator, named by BMO_BIN and BMO_CRDS; see docs/testing.md
	@scripts/install-packages demo
	go test -tags metal3 ./integration/metal3 -v -count 1 -timeout 45m

test-kubernetes: ## Have a real kube-apiserver check the manifests; see docs/testing.md
	go test -tags kubernetes ./integration -run TestKubernetes -v -count 1 -timeout 15m

test-ironic: ## Import from Debian's Ironic, and count its BMC calls beside ours; installs it
	@scripts/install-packages demo
	@scripts/install-ironic
	go test -tags ironic ./integration -run TestIronic -v -count 1 -timeout 30m

test-keystone: ## Run the openstack client, tempest and the dashboard with tokens of Debian's Keystone; installs it
	@scripts/install-packages keystone
	UNIRONIC_KEYSTONE=debian CI=1 go test ./integration -run TestKeystone -v -count 1 -timeout 30m

test-week: ## Do an operator's week on 200 simulated machines, in a browser
	@scripts/install-packages test
	CI=1 go test -tags week ./integration -run TestAnOperatorsWeek -v -count 1 -timeout 30m

test-rbac: ## Replay Ironic's own access cases; IRONIC_RBAC_CASES names their folder; see docs/testing.md
	@scripts/install-packages demo
	IRONIC_RBAC_CASES='$(abspath $(IRONIC_RBAC_CASES))' go test -tags rbac ./integration -run TestIronicsAccessCases -v -count 1 -timeout 30m

BENCHES = BesideIronic|BesideRelease|BesideNginx|TwentyDeploys|ProjectScoping
bench: ## Measure beside Ironic, the first release and nginx; RUN=regexp picks some
	@scripts/install-packages bench
	@$(if $(BENCH_IRONIC),,$(if $(findstring Ironic,$(or $(RUN),$(BENCHES))),scripts/install-ironic))
	$(BENCHMARK) '$(or $(RUN),$(BENCHES))'

scale: ## Measure up to 100,000 simulated machines, for an hour; RUN=regexp picks some
	@scripts/install-packages bench
	$(BENCHMARK) '$(or $(RUN),RestingNodes|Queries|ThousandReaders|DeploysAtOnce|OneDeploy|Takeover|RecordedConsoles|LargeRun)'

soak: ## Watch tables and memory through an hour of polls and heartbeats
	@$(MAKE) --no-print-directory scale RUN=Soak

image: ## Build the container image IMAGE (unironic:dev); GO_IMAGE and BASE_IMAGE replace its bases
	docker build --tag $(IMAGE) --build-arg VERSION=$(VERSION) \
		$(if $(GO_IMAGE),--build-arg GO_IMAGE=$(GO_IMAGE)) $(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) .

test-compose: image ## Test the image and the compose stack; needs Docker Compose and the baremetal client
	UNIRONIC_IMAGE=$(IMAGE) go test -tags compose ./integration/compose -v -count 1 -timeout 30m

test-deb: ## Install the .deb into a bare Debian root (SUITE, bookworm), and follow Getting started; needs root
	@scripts/install-packages deb
	scripts/dist $(VERSION) $$(dpkg --print-architecture)
	go test -tags deb ./integration/debian -v -count 1 -timeout 60m

dist: ## Build the amd64 and arm64 release archives and Debian packages into dist/
	scripts/dist $(VERSION)

clean: ## Remove what was built, and the cached test images
	rm -rf bin dist .cache
