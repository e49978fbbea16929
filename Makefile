.PHONY: demo build bundle generate test test-earlier lint bench bench-mirror soak soak-faults soak-limits soak-fuzz \
	fixture screenshots dist check-release

BUNDLE := web/static/bundle/main.js
NODE_MODULES := web/browser/node_modules/.package-lock.json

# The console on embedded clusters.
demo: build
	./kastellan demo

build: bundle
	go build -o kastellan .

# Without npm the pages still work, with a plain textarea for an editor.
bundle:
	@if command -v npm >/dev/null; then $(MAKE) --no-print-directory $(BUNDLE); \
	else echo "npm is not installed, so this build has no code editor and no live preview."; fi

$(BUNDLE): $(NODE_MODULES) $(wildcard web/browser/*.ts)
	rm -rf $(dir $(BUNDLE))
	cd web/browser && npm run --silent build

$(NODE_MODULES): web/browser/package-lock.json
	cd web/browser && npm ci --silent --no-audit --no-fund

generate:
	go tool templ fmt views
	go tool templ generate

# web takes longest, so it starts first.
test: bundle
	go test -timeout 40m $(TESTFLAGS) ./web ./...
	@command -v java >/dev/null && command -v mvn >/dev/null || \
		echo "The tests on real Kafka were skipped: install Java 17 or later, and Maven."
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null && command -v npm >/dev/null || \
		echo "The browser tests were skipped: install Chromium, and Node.js with npm."
	@command -v promtool >/dev/null || echo "The dashboard and the alert rules were not checked: install promtool, which comes with Prometheus."

# The main job and streams on earlier releases of Kafka, with ZooKeeper. Each takes a few minutes.
RELEASES ?= 2.0.1 2.4.1 3.9.2
test-earlier:
	CI=true go test ./web -count 1 -timeout 60m -run TestEarlier $(TESTFLAGS) -args -releases '$(RELEASES)'

# golangci-lint's shared cache gives back another checkout's paths, which its exclusions then miss.
lint: $(NODE_MODULES)
	go tool templ fmt -fail views
	go tool templ generate -check
	go mod tidy -diff
	go vet ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/.cache/golangci-lint golangci-lint run
	cd web/browser && npm run --silent check
	web/browser/node_modules/.bin/dockerfile-utils lint Dockerfile

# The figures in docs/performance.md and docs/reference/metrics.md.
bench: bench-mirror
	go test -run '^$$' -bench Plan -benchtime 40x ./handlers/service/changes
	go test -run '^$$' -bench Plan -benchtime 15x -timeout 30m ./handlers/service/changes -args -topics 10000
	go test -run '^$$' -bench Scale -benchtime 20x -timeout 0 .
	go test -run '^$$' -bench Consequences -benchtime 30x -timeout 30m ./handlers/service/changes
	go test -run '^$$' -bench Access -benchtime 3x ./kafka/impact
	go test -run '^$$' -bench Check -benchtime 20x ./handlers/service/drift
	go test -run '^$$' -bench Timeline ./handlers/service/history
	go test -run '^$$' -bench Grants -benchtime 100x ./web
	go test -run '^$$' -bench PrincipalPage -benchtime 30x ./web
	go test -run '^$$' -bench SubjectList -benchtime 200x -timeout 30m ./web
	go test -run '^$$' -bench Groups -benchtime 20x -timeout 30m ./web
	go test -run '^$$' -bench MessageSearch -benchtime 1x -timeout 30m ./web
	go test -run '^$$' -bench AgainstJava -benchtime 5x -timeout 30m ./handlers/koc
	go test -run '^$$' -bench Kraft -benchtime 3x -timeout 30m .
	go test -run '^$$' -bench Limits -benchtime 1x -timeout 30m .
	go test -run '^$$' -bench Report ./handlers/metrics
	go test -run '^$$' -bench Decision -benchtime 30x ./kafka/authz

# The mirror against MirrorMaker 2. Three rounds of every case take about 50 minutes.
CASES ?= Throughput|Delay|Memory|Translation
ROUNDS ?= 3
bench-mirror:
	go test ./kafka/mirror -run '^$$' -bench '$(CASES)' -benchtime $(ROUNDS)x -timeout 0 $(BENCHFLAGS)

soak: soak-faults soak-limits soak-fuzz

# Kills, a full disk and a silent cluster, each in the middle of an apply. docs/reference/testing.md says what is checked.
KILLS ?= 100
SEED ?= 1
soak-faults:
	go test . -count 1 -v -timeout 0 -run '^TestFault' -rounds $(KILLS) -seed $(SEED)

# Each limit in every shape by every way in, and what is just inside them, under the caps of docs/limits.md.
soak-limits:
	go test . -count 1 -timeout 0 -parallel 1 -run '^TestLimits' -every-limit

# Every fuzz target, JOBS at a time. The failures are listed at the end.
FUZZTIME ?= 1m
JOBS ?= 1
soak-fuzz:
	@FUZZTIME='$(FUZZTIME)' JOBS='$(JOBS)' .ci/fuzz

# This release's database, which every later one must open. Run it once for a release that has a new migration.
fixture:
	go test ./web -count 1 -v -run '^TestWriteFixture$$' -args -fixture $(CURDIR)/store/testdata

# The README's picture. With SHOTS=DIR, also every page, light and dark.
screenshots: bundle
	CI=true go test ./web -count 1 -run TestEveryPage -args -readme-picture $(CURDIR)/docs/review.png $(if $(SHOTS),-pictures $(abspath $(SHOTS)))

# A release needs the editor, so this fails without npm.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
dist: $(BUNDLE)
	go build -trimpath -ldflags "-X main.version=$(VERSION)" -o kastellan .
	tar -czf kastellan-$$(go env GOOS)-$$(go env GOARCH).tar.gz kastellan README.md docs $$(git ls-files examples 2>/dev/null || echo examples)

# Runs the demo from the archive, and after `go install .` in a fresh clone.
check-release: dist
	.ci/check-release
