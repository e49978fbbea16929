package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/api"
	"kastellan/kafka/kafkatest"
)

const shopSpec = `topics:
  - name: %[1]sorders
    partitions: 2
    others: {retention.ms: 604800000}
  - name: %[1]sold
acls:
  - {resource-type: topic, mask: %[1]sorders, principals: [User:shop], operations: [read, write]}
`

const laterShopSpec = `topics:
  - name: %[1]sorders
    partitions: 3
    others: {retention.ms: 86400000}
  - {name: %[1]sold, disabled: true}
acls:
  - {resource-type: topic, mask: %[1]sorders, principals: [User:shop], operations: [read, describe]}
`

func TestPipelines(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	for name, test := range map[string]func(*job){
		"from a plan to an apply": fromPlanToApply, "an edit in the console": editInTheConsole, "ways to end": waysToEnd, "bad files": badFiles, "bad flags": badFlags,
		"subjects": subjects, "a terminal": onATerminal, "escape codes": escapeCodes, "HTTPS and a prefix": httpsAndPrefix, "strangers": strangers, "outages": outages, "races": races,
		"two files of one name": twoFilesOfOneName, "a reverted commit": revertedCommit, "another account": anotherAccount,
		"the reviewed steps": reviewedSteps, "a reviewed stream": reviewedStream, "steps that change late": stepsThatChangeLate,
	} {
		t.Run(name, func(t *testing.T) { test(j.in(t)) })
	}
}

func fromPlanToApply(j *job) {
	j.write("kafka/shop.yaml", fmt.Sprintf(shopSpec, ""))
	audited := call[api.Verification](j.t, j.console, http.MethodGet, "/audit/verify", "")
	j.run("plan", "kafka/shop.yaml", "--cluster", "prod").want(2, "Plan for shop on prod", "+ topic orders (added)", "| retention.ms: 604800000 (7 days)", "+4 added", "1 approval")
	j.wantStored("shop", 0, 0)
	if now := call[api.Verification](j.t, j.console, http.MethodGet, "/audit/verify", ""); now != audited {
		j.t.Errorf("the plan wrote to the audit log: %v, then %v", audited, now)
	}
	first, again := j.propose("shop", "prod", fmt.Sprintf(shopSpec, "")), j.propose("shop", "prod", strings.ReplaceAll(fmt.Sprintf(shopSpec, ""), "\n", "\r\n"))
	if !first.Change.Opened || again.Change.Opened || again.Change.ID != first.Change.ID || again.Digest != first.Digest {
		j.t.Errorf("first %+v, then %+v", first, again)
	}
	id := first.Change.ID.String()
	j.run("apply", id).want(1, "needs 1 approval and has 0", j.console.url+"/changes/"+id)
	j.run("apply", id, "--wait-for-approval", "300ms").want(1, "--wait-for-approval of 300ms has passed", "has 0")
	j.run("apply", id, "--digest", strings.Repeat("0", 64)).want(1, "another plan than the one that was seen")
	waiting := j.begin("Waiting", "kastellan", "apply", id, "--wait-for-approval", "2m", "--digest", first.Digest[:12])
	j.review("approve", first)
	waiting().want(2, "done     create topic orders", "4 steps done")
	j.run("apply", id, "--format", "json").want(0, "applied before").json()
	j.run("plan", "shop.yaml", "--cluster", "prod").want(0, "No change")
	j.run("propose", "shop.yaml", "--cluster", "prod", "--reason", "Again", "--allow-empty").want(0, "No change")
	j.wantStored("shop", 1, 1)

	j.write("shop.yaml", fmt.Sprintf(laterShopSpec, ""))
	j.run("plan", "shop.yaml", "--cluster", "prod", "--format", "markdown").want(2, "### Plan for `shop` on `prod`", "```diff\n", "#### Consequences", "**Deletes, with their data:** `old`")
	j.run("plan", "shop.yaml", "--cluster", "prod", "--release").want(2, "<   ALLOW write on topic orders")
	j.in(j.t, "COLUMNS=80").run("plan", "shop.yaml", "--cluster", "prod").want(2, "Consequences\n", `
~ topic orders (changed)
~   partitions: 2                    | partitions: 3
~   retention.ms: 604800000 (7 days) | retention.ms: 86400000 (1 day)

~ access of User:shop
-   ALLOW write on topic orders      |
+                                    | ALLOW describe on topic orders
    ALLOW read on topic orders       | ALLOW read on topic orders
`)
	second := j.propose("shop", "prod", fmt.Sprintf(laterShopSpec, ""))
	j.review("approve", second)
	j.run("apply", second.Change.ID.String(), "--confirm", "orders").want(1, "deletes old", "--confirm")
	applied := j.run("apply", second.Change.ID.String(), "--confirm", "old", "--format", "json").want(2).json()
	if !slices.Equal(second.Confirm, []string{"old"}) || len(applied.Steps) == 0 || slices.ContainsFunc(applied.Steps, func(s api.Step) bool { return s.Outcome != "done" }) {
		j.t.Errorf("%+v, then %+v", second, applied)
	}

	j.write("shop.yaml", "# Only a comment is new.\n"+fmt.Sprintf(laterShopSpec, ""))
	j.run("propose", "shop.yaml", "--cluster", "prod", "--reason", "A comment").want(0, "which is revision 3")
	j.wantStored("shop", 3, 2)
	empty := j.run("propose", "shop.yaml", "--cluster", "prod", "--reason", "A comment", "--allow-empty", "--format", "json").want(2).json()
	j.review("approve", empty)
	j.run("apply", empty.Change.ID.String()).want(0, "had no steps")
}

func editInTheConsole(j *job) {
	j.propose("edited", "dev", "topics: [{name: edited-a}]")
	call[api.Spec](j.t, j.approver, http.MethodPut, "/specs/edited?message=Urgent", "topics: [{name: edited-a, partitions: 9}]")
	propose := []string{"propose", "edited.yaml", "--cluster", "dev", "--reason", "A test"}
	j.run("plan", "edited.yaml", "--cluster", "dev").want(2, "warning: propose will refuse this: revision 2 of edited was saved by lead")
	j.run(propose...).want(1, `"# replaces-revision: 2"`)
	j.run(append(propose, "--replaces-revision", "1")...).want(1, "would overwrite it")
	j.wantStored("edited", 2, 1)
	j.propose("edited", "dev", "# replaces-revision: 2\ntopics: [{name: edited-a, partitions: 9}]")
	j.propose("edited", "dev", "# replaces-revision: 2\ntopics: [{name: edited-a, partitions: 10}]")
	call[api.Spec](j.t, j.approver, http.MethodPut, "/specs/edited", "topics: []")
	j.run(propose...).want(1, "revision 5 of edited")
	j.run(append(propose, "--replaces-revision", "5")...).want(2, "Opened change")
}

func twoFilesOfOneName(j *job) {
	j.write("repo/.git", "")
	first, second := j.write("repo/a/twin.yaml", "topics: [{name: twin-a}]"), j.write("repo/b/twin.yaml", "topics: [{name: twin-b}]")
	propose := func(j *job, args ...string) ran {
		return j.run(append([]string{"propose", "--cluster", "dev", "--reason", "A test"}, args...)...)
	}
	inFirst, inSecond := j.in(j.t), j.in(j.t)
	inFirst.dir, inSecond.dir = filepath.Dir(first), filepath.Dir(second)
	const refusal = "revision 1 of twin was saved from a/twin.yaml, and b/twin.yaml would overwrite it"
	propose(j, first).want(2)
	propose(j, second).want(1, refusal)
	propose(inSecond, "twin.yaml").want(1, refusal)
	j.run("plan", "repo/b/twin.yaml", "--cluster", "dev").want(2, "warning: propose will refuse this: "+refusal)
	j.wantStored("twin", 1, 1)

	j.write("repo/a/twin.yaml", "topics: [{name: twin-a, partitions: 2}]")
	propose(inFirst, "twin.yaml").want(2)
	propose(j, second, "--spec", "twin-b").want(2)
	j.wantStored("twin", 2, 2)
	propose(j, second, "--replaces-revision", "2").want(2)
	propose(j, first, "--spec", "twin").want(2)
	j.wantStored("twin", 4, 4)
}

func revertedCommit(j *job) {
	const kept, dropped = "acls: [{resource-type: group, mask: undone, principals: [User:a], operations: [read]}]", "acls: []"
	j.run("apply", j.propose("undone", "dev", kept).Change.ID.String()).want(2)
	own := j.propose("undone", "dev", dropped)
	others := call[api.Change](j.t, j.approver, http.MethodPost, "/changes", `{"spec": "undone", "cluster": "dev", "reason": "Mine"}`)
	j.write("undone.yaml", "topics: [{name: twice}, {name: twice}]")
	j.run("propose", "undone.yaml", "--cluster", "dev", "--reason", "Revert").want(1, "blocked", "change "+own.Change.ID.String()+" by ci still waits")
	j.write("undone.yaml", kept)
	j.run("propose", "undone.yaml", "--cluster", "dev", "--reason", "Revert").want(0, "withdrew change "+own.Change.ID.String(),
		fmt.Sprintf("change %d by lead still waits, and would apply the earlier revision 2", others.ID))
	j.run("apply", own.Change.ID.String(), "--digest", own.Digest).want(1, "was withdrawn by ci", "Revision 3, from undone.yaml, replaces it")
	j.run("apply", fmt.Sprint(others.ID)).want(2, "applies revision 2, and the spec's latest is 3")
}

func anotherAccount(j *job) {
	former, pullRequest, admin := j.as("former", "editor"), j.as("pull-request", "viewer"), j.as("boss", "admin").console
	const text = "topics: [{name: handed}]"
	j.write("handed.yaml", text)
	pullRequest.run("plan", "handed.yaml", "--cluster", "prod").want(2, "+ topic handed", "It is planned as a new spec")
	lapsed := former.propose("handed", "prod", text)
	if got := pullRequest.run("plan", "handed.yaml", "--cluster", "prod").want(2); strings.Contains(got.stdout, "new spec") {
		j.t.Error(got.stdout)
	}
	call[struct{}](j.t, admin, http.MethodPost, "/people/former/disable", "")
	j.run("apply", lapsed.Change.ID.String(), "--wait-for-approval", "2m").want(1, "no longer has the grants")
	if !j.propose("handed", "prod", text).Change.Opened {
		j.t.Error("it reports the change that can't be applied")
	}
}

func waysToEnd(j *job) {
	propose := []string{"propose", "ends.yaml", "--cluster", "prod", "--reason", "A test"}
	rejected := j.propose("ends", "prod", "topics: [{name: ends-a}]")
	waiting := j.begin("Waiting", "kastellan", "apply", rejected.Change.ID.String(), "--wait-for-approval", "2m")
	j.review("reject", rejected)
	waiting().want(1, "was rejected by lead:\n  Not this week")
	j.run(propose...).want(1, "was rejected by lead")
	j.wantStored("ends", 1, 1)

	j.run("apply", j.propose("ends", "dev", "topics: [{name: ends-a}]").Change.ID.String()).want(2)
	const grown = "topics: [{name: ends-a, partitions: 5}]"
	stale := j.propose("ends", "dev", grown)
	j.grow("ends-a", 2)
	fresh := j.propose("ends", "dev", grown)
	if fresh.Change.ID == stale.Change.ID || fresh.Revision != stale.Revision {
		j.t.Errorf("after the cluster has moved: %+v, then %+v", stale, fresh)
	}
	j.run("apply", stale.Change.ID.String()).want(1, "is stale, so nothing was written", "it would now be (partitions 2 → 5)")

	failing := j.propose("fails", "dev", "acls: [{resource-type: group, mask: fails, principals: [User:a], operations: [read]}]")
	j.fakes["dev"].ControlKey(kmsg.CreateACLs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.CreateACLsResponse)
		response.Results = []kmsg.CreateACLsResponseResult{{ErrorCode: kerr.InvalidRequest.Code, ErrorMessage: new("not today")}}
		return response, nil, true
	})
	j.run("apply", failing.Change.ID.String()).want(1, "failed   create ACL ALLOW User:a read on group fails", "not today", "change "+failing.Change.ID.String()+" failed")
	j.run("apply", "9999", "--format", "markdown").want(1, "**Error:** `there is no change 9999`")
}

func badFiles(j *job) {
	j.write("typo.yaml", "topics:\n  - name: typo\n    partitons: 3\n  - name: a b\n")
	j.run("plan", "typo.yaml", "--cluster", "dev").want(1, `kastellan: typo.yaml:3:5: unknown key "partitons"`, "typo.yaml:4:11: error: ")
	if found := j.run("propose", "typo.yaml", "--cluster", "dev", "--reason", "A test", "--format", "json").want(1).json().Findings; len(found) != 2 || found[0].Column != 5 {
		j.t.Errorf("the findings are %v", found)
	}
	j.write("twice.yaml", "topics:\n  - name: twice\n  - name: twice\n")
	j.run("plan", "twice.yaml", "--cluster", "dev").want(1, "the plan is blocked: twice.yaml:3:5: ")
	j.run("propose", "twice.yaml", "--cluster", "dev", "--reason", "A test").want(1, "nothing was stored")
	j.wantStored("twice", 0, 0)
	j.write("empty.yaml", "")
	j.run("plan", "empty.yaml", "--cluster", "dev").want(1, "empty.yaml:1:1: the spec is empty")
	j.run("plan", "missing.yaml", "--cluster", "dev", "--format", "json").want(1, "no such file").json()
	j.write("my topics.yaml", "topics: [{name: mine}]")
	j.run("plan", "my topics.yaml", "--cluster", "dev").want(1, "give another as --spec")
	j.run("plan", "my topics.yaml", "--cluster", "dev", "--spec", "mine").want(2, "Plan for mine")
	j.run("plan", "my topics.yaml", "--cluster", "prd", "--spec", "mine").want(1, "prd")
	j.begin("", "sh", "-c", "kastellan plan - --cluster dev --spec piped < 'my topics.yaml'")().want(2, "+ topic mine")
	j.write("rows.csv", "TOPIC;rows;read;2;;User:a\n")
	j.run("plan", "rows.csv", "--cluster", "dev").want(2, "+ topic rows", "partitions: 2")
	call[api.Spec](j.t, j.approver, http.MethodPut, "/specs/rows", "topics: []")
	j.write("rows.csv", "# replaces-revision: 1\nTOPIC;rows;read;2;;User:a\n")
	j.run("propose", "rows.csv", "--cluster", "dev", "--reason", "A test").want(2, "Opened change")
	j.write("rows.csv", "TOPIC;rows;read;2;;User:a\nTOPIC;more;read;many;;User:a\n")
	j.run("plan", "rows.csv", "--cluster", "dev").want(1, "rows.csv:2:")
}

func badFlags(j *job) {
	j.write("flags.yaml", "topics: [{name: flags}]")
	for line, want := range map[string]string{
		"plan --clutser dev flags.yaml":                                   "unknown flag: --clutser",
		"plan flags.yaml":                                                 "--cluster",
		"plan --cluster dev":                                              "got 0 arguments",
		"plan - --cluster dev":                                            "--spec",
		"plan flags.yaml --cluster dev --timeout 5":                       "missing unit",
		"plan flags.yaml --cluster dev --throttle fast":                   "--throttle",
		"plan flags.yaml --cluster dev --console dev:8080":                "must be the console's address",
		"propose flags.yaml --cluster dev":                                "a reason is required",
		"plan flags.yaml --cluster dev --recreate=":                       "--recreate is empty",
		"propose flags.yaml --cluster dev --reason A --steps-digest=":     "--steps-digest is empty",
		"propose flags.yaml --cluster dev --reason A --steps-digest null": "must be a plan's steps digest",
		"apply null":                   "is not a change's number",
		"apply 1 --digest=":            "--digest is empty",
		"apply 1 --digest null":        "must be a change's digest",
		"apply 1 --ca-file flags.yaml": "has no certificate",
	} {
		if got := j.run(append(strings.Fields(line), "--format", "json")...).want(1).json().Error; !strings.Contains(got, want) {
			j.t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	j.wantStored("flags", 0, 0)
	j.run("apply", "1", "--format", "yaml").want(1, "must be one of text, markdown, json")
	for setting, want := range map[string]string{
		"KASTELLAN_CONSOLE=": "--console or KASTELLAN_CONSOLE", "KASTELLAN_TOKEN=": "is not set", "KASTELLAN_TOKEN=kstw_SECRET": "a worker's token",
		"KASTELLAN_TOKEN=Bearer kst_SECRET": "the token alone", "KASTELLAN_TOKEN=kst_SECRET": "the console refuses KASTELLAN_TOKEN",
	} {
		if got := j.in(j.t, setting).run("apply", "1").want(1, want); got.stdout != "" || strings.Contains(got.stderr, "SECRET") {
			j.t.Errorf("%s: %+v", setting, got)
		}
	}
}

func subjects(j *job) {
	const record = `schemas: [{subject: money, schema: {type: record, name: Money, fields: [{name: cents, type: long}%s]}}]`
	j.run("apply", j.propose("money", "dev", fmt.Sprintf(record, "")).Change.ID.String()).want(2)
	j.write("money.yaml", fmt.Sprintf(record, ", {name: unit, type: string, default: EUR}"))
	if got := j.run("plan", "money.yaml", "--cluster", "dev").want(2, "~ subject money (changed)"); !regexp.MustCompile(`(?m)^\+ +\| .*"unit"`).MatchString(got.stdout) {
		j.t.Errorf("no line adds the field:\n%s", got.stdout)
	}
	deletion := j.propose("money", "dev", "schemas: [{subject: money, disabled: true}]")
	j.run("apply", deletion.Change.ID.String()).want(1, "pass --confirm")
	j.run("apply", deletion.Change.ID.String(), "--confirm", "money").want(2, "done     delete subject money")
}

func onATerminal(j *job) {
	j.write("wide.yaml", "topics: [{name: wide-"+strings.Repeat("x", 100)+", others: {retention.ms: 1000}}]")
	script := []string{"-qec", "stty cols 50; kastellan plan wide.yaml --cluster dev", "/dev/null"}
	program := kafkatest.Need(j.t, "script")
	coloured := j.begin("", program, script...)().want(2, "\x1b[32m+ topic wide-").stdout
	bare := j.in(j.t, "NO_COLOR=1").begin("", program, script...)().want(2, "\r\n+ "+strings.Repeat("x", 48)+"\r\n").stdout
	if regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != bare {
		j.t.Errorf("colour is not all that differs:\n%s\n%s", coloured, bare)
	}
}

func escapeCodes(j *job) {
	const odd = `\e[2J\x9b31m\x7f\u202e\n::error::##[group]`
	j.write("odd.yaml", `acls: [{resource-type: group, mask: "`+odd+`", principals: ["User:`+odd+`"], operations: [read]}]`+"\n"+
		`topics: [{name: odd, others: {vendor.own.setting: "a`+odd+`"}}]`)
	change := j.run("propose", "odd.yaml", "--cluster", "prod", "--reason", "A test", "--format", "json").want(2).json()
	if !slices.ContainsFunc(change.Steps, func(s api.Step) bool {
		return s.ACL != nil && s.ACL.Name == "\x1b[2J\u009b31m\x7f\u202e\n::error::##[group]"
	}) {
		j.t.Errorf("JSON doesn't keep the name: %+v", change.Steps)
	}
	call[api.Change](j.t, j.approver, http.MethodPost, "/changes/"+change.Change.ID.String()+"/reject", `{"comment": "\u001b[2J\u009b\r\n::error::##[group]"}`)
	for _, format := range []string{"text", "markdown", "json"} {
		got := j.run("apply", change.Change.ID.String(), "--format", format).want(1, "2J")
		if found := regexp.MustCompile(`(?m)[\x1b\x{9b}\x7f\x{202e}\r]|^\s*::|##\[`).FindString(got.stdout + got.stderr); found != "" {
			j.t.Errorf("%s has %q:\n%q", format, found, got.stdout+got.stderr)
		}
	}
}

func TestOnKafkaAPipelineAppliesItsFile(t *testing.T) {
	broker, prefix := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	j := newJobOn(t, fmt.Sprintf("listen: %s\npath_prefix: /kafka\nclusters: [{name: prod, approvals: 1, properties_file: %q}]", must(kafkatest.FreeAddress()), broker.PropertiesFile()))
	for i, text := range []string{shopSpec, laterShopSpec} {
		j.write("shop.yaml", fmt.Sprintf(text, prefix))
		reviewed := j.run("plan", "shop.yaml", "--cluster", "prod", "--format", "json").want(2).json()
		change := j.run("propose", "shop.yaml", "--cluster", "prod", "--reason", "A test", "--steps-digest", reviewed.StepsDigest, "--format", "json").want(2).json()
		waiting := j.begin("Waiting", "kastellan", "apply", change.Change.ID.String(), "--digest", change.Digest, "--confirm", prefix+"old", "--wait-for-approval", "5m")
		if i == 0 {
			// The job waits through a restart.
			j.console.stop(t)
			start(t, j.console.Args[1:]...)
		}
		j.review("approve", change)
		waiting().want(2, "/kafka/changes/")
		j.run("plan", "shop.yaml", "--cluster", "prod").want(0)
	}
	j.write("shop.yaml", fmt.Sprintf("topics: [{name: %snew, others: {segment.bytes: 1}}]", prefix))
	j.run("plan", "shop.yaml", "--cluster", "prod").want(1, "the plan is blocked", "segment.bytes")

	topics := broker.Topics(t, prefix)
	if orders := topics[prefix+"orders"]; len(topics) != 1 || orders.Partitions != 3 || orders.Configs["retention.ms"] != "86400000" {
		t.Errorf("Kafka's tool lists %+v", topics)
	}
	want := []string{"ALLOW User:shop DESCRIBE TOPIC LITERAL " + prefix + "orders *", "ALLOW User:shop READ TOPIC LITERAL " + prefix + "orders *"}
	if got := broker.ACLs(t, prefix); !slices.Equal(got, want) {
		t.Errorf("Kafka's tool lists %q", got)
	}
}
