package web

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"kastellan/handlers/cli"
	"kastellan/kafka/kafkatest"
)

func TestEarlierMetadataLogExportsAsItsClusterDoes(t *testing.T) {
	if !strings.Contains(*earlierReleases, string(kafkatest.LastWithZooKeeper)) {
		t.Skip("make test-earlier runs this")
	}
	// Snapshots come often, so that the export starts from one.
	broker := kafkatest.PrivateOf(t, kafkatest.LastWithZooKeeper, "metadata.log.max.record.bytes.between.snapshots=2000\n")
	e := &earlier{site: newSite(t, named(t, "old", 1, broker.Properties(kafkatest.Admin))), t: t, prefix: "shop.", spec: "shop"}
	e.addPeople()
	e.settle(`topics: [{name: "@orders", partitions: 3, others: {retention.ms: 3600000, segment.ms: 600000}}, {name: "@gone"}]` + earlierACLs)
	e.settle(`
topics: [{name: "@orders", partitions: 5, others: {cleanup.policy: compact}}, {name: "@gone", disabled: true}, {name: "@later", partitions: 2}]
acls: [{resource-type: topic, mask: "@", resource-pattern: PREFIXED, principals: [User:limited], operations: [read, write]}]
quotas: [{user: app, producer-byte-rate: 1048576}, {default-client-id: true, request-percentage: 50}]`, "shop.gone")
	live := decode[struct{ Text string }](e.editor.get("/api/v1/clusters/old/export?owned=true&quotas=true").want(t, http.StatusOK, `"topics":2`, `"bindings":2`, `"quotas":2`))
	broker.Stop()

	var fromLog strings.Builder
	command := cli.Kraft()
	command.SetArgs([]string{"export", broker.File("data"), "--cluster", "old", "--quotas"})
	command.SetOut(&fromLog)
	command.SetErr(io.Discard)
	e.check(command.ExecuteContext(t.Context()))
	heading := regexp.MustCompile(`(?m)^#.*\n`)
	if heading.ReplaceAllString(fromLog.String(), "") != heading.ReplaceAllString(live.Text, "") {
		t.Errorf("the log gives\n%s\nand the cluster gave\n%s", &fromLog, live.Text)
	}
}
