package spec_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

const oddQuotas = "quotas:\n- &q {user: prod, clusters: [prod], request-percentage: 5}\n- {<<: *q, clusters: dev}\n- {<<: *q, default-client-id: true}\n- {default-ip: on, disabled: true}\n"

func TestQuotasInEverySpelling(t *testing.T) {
	parsed, findings := spec.Check([]byte(testdata(t, "quotas.yaml")))
	wantFindings(t, findings)
	var got []string
	for _, quota := range parsed.For("prod").Quotas {
		line := fmt.Sprint(quota.QuotaEntity, " ", quota.Disabled)
		for _, key := range quota.Values.Keys() {
			line += " " + string(key) + "=" + kafka.QuotaText(quota.Values[key])
		}
		got = append(got, line)
	}
	if diff := cmp.Diff([]string{
		"user alice false producer-byte-rate=1048576 consumer-byte-rate=2097152 request-percentage=12.5",
		"user CN=a,OU=b, client-id 2024 false controller-mutation-rate=0.1",
		"default user, default client-id false producer-byte-rate=9223372036854775807",
		"client-id no true",
		"ip 192.0.2.7 false connection-creation-rate=100",
	}, got); diff != "" {
		t.Error(diff)
	}
	if elsewhere := parsed.For("dev"); len(elsewhere.Quotas) != 4 || !elsewhere.Scope().Quotas || mustParse(t, "quotas: []").For("dev").Scope().Quotas {
		t.Errorf("on dev: %v", elsewhere.Quotas)
	}
}

func TestMistakesInQuotas(t *testing.T) {
	const rate = "\n  producer-byte-rate: 1"
	for entry, want := range map[string]string{
		"user:" + rate:                                       `error 2:3 write a name, or "default-user: true"`,
		"user: ''" + rate:                                    "error 2:3 user has no value",
		"user: ~" + rate:                                     "error 2:9 put quotes around ~",
		"user: a\n  client-id:" + rate:                       `error 3:3 "default-client-id: true"`,
		"default-user:\n  client-id: a" + rate:               "error 2:3 default-user has no value",
		"default-user: alice" + rate:                         "error 2:17 must be true or false",
		"default-user: false" + rate:                         "error 2:3 doesn't say whom it is for",
		"default-user: true\n  user: a" + rate:               "error 3:3 exclude each other",
		"user: [a, b]" + rate:                                "error 2:9 an entry for each user",
		"principal: User:a" + rate:                           `error 2:3 goes under "user"`,
		"user: a":                                            "error 2:3 has no limit",
		"user: a\n  producer-bytes-rate: 1":                  `error 3:3 "producer-byte-rate"`,
		"user: a\n  producer-byte-rate:":                     "error 3:3 has no value",
		"user: a\n  producer-byte-rate: 0":                   "error 3:23 must be above zero",
		"user: a\n  producer-byte-rate: -1":                  "error 3:23 must be above zero",
		"user: a\n  producer-byte-rate: 1.5":                 "error 3:23 whole number",
		"user: a\n  producer-byte-rate: 1MB":                 "error 3:23 no unit",
		"user: a\n  producer-byte-rate: 1e19":                "error 3:23 9223372036854775807",
		"user: a\n  request-percentage: 50%":                 "error 3:23 must be a number",
		"user: a\n  request-percentage: .nan":                "error 3:23 must be a number",
		"user: a\n  request-percentage: 1e999":               "error 3:23 must be a number",
		"user: a\n  request-percentage: 1e-999":              "error 3:23 must be above zero",
		"user: a\n  connection-creation-rate: 1":             "error 3:3 no connection-creation-rate for user a",
		"ip: 192.0.2.1" + rate:                               "error 3:3 it takes connection-creation-rate",
		"ip: 192.0.2.1\n  user: a" + rate:                    "error 2:3 together with",
		"ip: 192.0.2.0/24\n  connection-creation-rate: 1":    "error 2:7 no range",
		"ip: 192.0.2.256\n  connection-creation-rate: 1":     "error 2:7 one address",
		"default-ip: true\n  connection-creation-rate: 3e9":  "error 3:29 2147483647",
		"ip: app.example.com\n  connection-creation-rate: 1": "warning 2:7 write the address",
		"user: User:alice" + rate:                            `warning 2:9 write "alice"`,
		"user: User:*" + rate:                                `warning 2:9 "default-user: true"`,
		"user: <default>" + rate:                             `warning 2:9 "default-user: true"`,
		"client-id: '*'" + rate:                              `warning 2:14 "default-client-id: true"`,
		"user: 'a '" + rate:                                  "warning 2:9 ends with a space",
		"user: “a”" + rate:                                   "warning 2:9 curly quotes",
		"user: a" + rate + "\n- user: a\n  disabled: true":   "error 4:3 declared twice; the first is on line 2",
	} {
		t.Run(entry, func(t *testing.T) {
			_, findings := spec.Check([]byte("quotas:\n- " + entry))
			wantFindings(t, findings, want)
		})
	}
	// Removing what such a mistake made is none.
	_, findings := spec.Check([]byte("quotas: [{user: 'User:a', disabled: true}]\n---\n" + oddQuotas))
	wantFindings(t, findings)
}

func TestKocIgnoresQuotas(t *testing.T) {
	parsed, findings := spec.ParseForKoc([]byte("topics: [{name: a}]\nquotas: [{user: a, producer-byte-rate: 1}, {nonsense: 1}]"))
	wantFindings(t, findings, "warning 2:1 ignored here")
	if len(parsed.Quotas) > 0 || parsed.Tally != (spec.Tally{Entries: 1}) {
		t.Errorf("got %+v", parsed)
	}
}

func TestAQuotaMovesAndFollowsARenamedCluster(t *testing.T) {
	moved, err := spec.Move(oddQuotas, "topics: []\n", []string{"quota:user=prod"})
	if err != nil || len(moved.Taken.Quotas) != 2 || len(mustParse(t, moved.Source).Quotas) != 2 {
		t.Errorf("got %+v, %v", moved, err)
	}
	if _, err := spec.Move(oddQuotas, "quotas: [{user: prod, disabled: true}]", []string{"quota:user=prod"}); err == nil || !strings.Contains(err.Error(), "twice") {
		t.Errorf("got %v", err)
	}
	if renamed, err := spec.RenameClusters(oddQuotas, map[string]string{"prod": "live"}); renamed != strings.Replace(oddQuotas, "[prod]", "[live]", 1) {
		t.Errorf("got %q, %v", renamed, err)
	}
}

func mustBeOneThatKafkaTakes(t *testing.T, quota spec.Quota) {
	t.Helper()
	if entity, err := kafka.ParseQuotaKey(quota.Key()); err != nil || entity != quota.QuotaEntity {
		t.Errorf("%+v comes back as %+v, %v", quota, entity, err)
	}
	if quota.IP.IsSet() == (quota.User.IsSet() || quota.ClientID.IsSet()) || quota.Disabled != (len(quota.Values) == 0) {
		t.Errorf("kept %+v", quota)
	}
	for key, value := range quota.Values {
		if !(value > 0) || math.IsInf(value, 0) || quota.IP.IsSet() != (key == kafka.ConnectionCreationRate) {
			t.Errorf("kept %+v", quota)
		}
	}
}

func TestAnExportOfQuotasSaysWhatItLeavesOut(t *testing.T) {
	user := func(name string) kafka.QuotaEntity { return kafka.QuotaEntity{User: kafka.QuotaName{Name: name}} }
	got := exportAdopts(t, nil, nil, spec.ExportOptions{Quotas: kafka.Quotas{
		{User: kafka.Unlisted, ClientID: kafka.QuotaName{Name: "no"}}: {kafka.RequestPercentage: 0.5, kafka.ProducerByteRate: math.MaxInt64},
		user("<default>"): {kafka.ConsumerByteRate: 1024, kafka.ProducerByteRate: 0, "vendor_rate": 1},
		user("a").With(kafka.QuotaPart{Type: "tenant", QuotaName: kafka.QuotaName{Name: "t"}}): {kafka.ConsumerByteRate: 1},
	}})
	const want = `quotas:
  - default-user: true
    client-id: "no"
    producer-byte-rate: 9223372036854775807
    request-percentage: 0.5
  - user: "<default>"
    consumer-byte-rate: 1024
`
	if !strings.HasSuffix(got.Text, "\n\n"+want) || !slices.EqualFunc(got.LeftOut, []string{"producer-byte-rate 0", "vendor_rate 1", "user a, tenant t"}, strings.Contains) {
		t.Errorf("got\n%s", got.Text)
	}
}

func FuzzExportQuotas(f *testing.F) {
	f.Add("user", "CN=a,OU=b", "x\n- user: y", uint8(0), 1024.0)
	f.Add("user", "\xff", "%", uint8(2), math.NaN())
	f.Add("ip", "::1", "", uint8(4), 3e9)
	f.Add("user", "null", "~", uint8(3), 1e-300)
	f.Add("user", "", "a", uint8(1), float64(1<<62+1<<10))
	f.Fuzz(func(t *testing.T, kind, name, clientID string, key uint8, value float64) {
		entity := kafka.QuotaEntity{ClientID: kafka.QuotaName{Name: clientID}}.With(kafka.QuotaPart{Type: kind, QuotaName: kafka.QuotaName{Name: name}})
		quotas := kafka.Quotas{entity: {kafka.QuotaKeys()[int(key)%len(kafka.QuotaKeys())]: value}}
		if got := exportAdopts(t, nil, nil, spec.ExportOptions{Quotas: quotas}); got.Quotas+len(got.LeftOut) != 1 {
			t.Errorf("got\n%s", got.Text)
		}
	})
}
