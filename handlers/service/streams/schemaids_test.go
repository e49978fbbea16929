package streams

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// withRegistry gives a side a registry, from the next restart. Pairs are a subject and an Avro type, and get ids from 1.
func (s *side) withRegistry(pairs ...string) *embedded.Registry {
	fake := embedded.StartRegistry()
	s.t.Cleanup(fake.Close)
	for i := 0; i < len(pairs); i += 2 {
		must(fake.Add(pairs[i], kafka.Schema{Type: kafka.Avro, Text: `"` + pairs[i+1] + `"`}))
	}
	s.registry = fake.Settings()
	return fake
}

func (w *world) schemasAre(verdict plan.ReadinessVerdict, words string, want *plan.SchemaIDs) {
	w.t.Helper()
	readiness := w.concerned("s", verdict, words).Readiness
	if diff := cmp.Diff(want, readiness.Schemas); diff != "" {
		w.t.Errorf("-want +got:\n%s", diff)
	}
}

func TestReadinessComparesTheRegistriesIDs(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "orders")
	// Id 3 is under a subject of another name, and no registry has 77.
	for _, id := range []uint32{2, 3, 77} {
		w.check(w.a.client.ProduceSync(w.ctx, &kgo.Record{Topic: "orders", Value: append(binary.BigEndian.AppendUint32([]byte{0}, id), 2)}).FirstErr())
	}
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], prefix: a.}]")
	w.caughtUp("s", 1)
	w.schemasAre(plan.Ready, "", nil)
	uses := func(fits ...plan.SchemaFit) (all []plan.SchemaUse) {
		for i, fit := range fits {
			all = append(all, plan.SchemaUse{ID: i + 1, Topics: []string{"orders"}, InRecords: i > 0, Fit: fit})
		}
		return all
	}
	const missing, same = plan.MissingSchema, plan.MatchingSchema

	w.a.withRegistry("orders-value", "int", "orders-value", "long", "shop.Refund", "string", "other-value", "bytes")
	w.restart()
	w.schemasAre(plan.NotReady, "b has no Schema Registry set, so its readers may be unable to decode records with schema ids 1, 2, 3 of orders",
		&plan.SchemaIDs{NoRegistry: true, Uses: uses(missing, missing, missing)})

	w.b.registry = w.a.registry
	w.restart()
	w.schemasAre(plan.Ready, "", nil)

	theirs := w.b.withRegistry("a.orders-value", "int", "x", "double")
	w.restart()
	w.schemasAre(plan.NotReady, "has another schema under id 2 of orders", &plan.SchemaIDs{Uses: uses(same, plan.OtherSchema, missing)})
	w.concerned("s", plan.NotReady, "the Schema Registry of b lacks schema id 3 of orders")
	w.wantFinding(w.request(CutOverRequest("s", false)).Plan.Findings, kafka.Warning, "lacks schema id 3")

	theirs.Reset()
	for _, text := range []string{`"int"`, ` "long"`, `"string"`} {
		must(theirs.Add("imported", kafka.Schema{Type: kafka.Avro, Text: text}))
	}
	w.schemasAre(plan.Ready, "", &plan.SchemaIDs{Uses: uses(same, same, same)})

	w.a.fake.Close()
	readiness := w.concerned("s", plan.NotReady, "taken only from the subjects").Readiness
	if got := fmt.Sprint(readiness.Schemas.Uses); got != "[{1 [orders] false same} {2 [orders] false same}]" {
		t.Errorf("with the source's Kafka down, got %s", got)
	}
}

func TestARegistryThatHangsIsADoubtAndHoldsNoCutOver(t *testing.T) {
	w := standby(t)
	w.a.withRegistry("orders-value", "int")
	w.b.withRegistry().Hang(true)
	w.b.registry.Timeout = 200 * time.Millisecond
	w.restart()
	schemas := w.concerned("s", plan.Unsure, "whether b has the schemas of the stream's records is unknown: the Schema Registry of b can't be used").Readiness.Schemas
	if !strings.Contains(schemas.Unknown, "didn't answer in time") || schemas.Uses[0].Fit != plan.UnknownSchema {
		t.Errorf("got %+v", schemas)
	}
	w.ends(w.started(CutOverRequest("s", false)), store.StateApplied)
}
