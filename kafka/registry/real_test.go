package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/registry"
)

func TestMain(m *testing.M) {
	os.Exit(kafkatest.Run(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// record is an Avro record, whose fields are a name and a type, then whatever else.
func record(name string, fields ...string) kafka.Schema {
	for i, field := range fields {
		words := strings.SplitN(field+" ", " ", 3)
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%q%s}`, words[0], words[1], strings.TrimSpace(words[2]))
	}
	return kafka.Schema{Type: kafka.Avro, Text: fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))}
}

func referring(schema kafka.Schema, references ...kafka.SchemaReference) kafka.Schema {
	schema.References = references
	return schema
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func fails(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v with %q", err, kind, words)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// onBoth runs a test on the imitation and on the real registry, so that other tests can trust the imitation.
func onBoth(t *testing.T, test func(*testing.T, *registry.Client, string)) {
	t.Run("imitation", func(t *testing.T) {
		fake := embedded.StartRegistry()
		t.Cleanup(fake.Close)
		test(t, must(registry.Open(*fake.Settings())), "")
	})
	t.Run("Apicurio", func(t *testing.T) { test(t, kafkatest.SharedRegistry(t).Open(t), kafkatest.Prefix()) })
}

func TestVersionsAndReferences(t *testing.T) {
	onBoth(t, func(t *testing.T, client *registry.Client, ns string) {
		ctx := t.Context()
		money, first := record("Money", "cents long"), record("Order", "id string")
		price := referring(record("Price", "net Money"), kafka.SchemaReference{Name: "Money", Subject: ns + "money", Version: 1})
		second := referring(record("Order", "id string", "price Price"), kafka.SchemaReference{Name: "Price", Subject: ns + "price", Version: 1})
		must(client.Register(ctx, ns+"money", money))
		priceID := must(client.Register(ctx, ns+"price", price))
		firstID, secondID := must(client.Register(ctx, ns+"orders", first)), must(client.Register(ctx, ns+"orders", second))

		same(t, must(client.Versions(ctx, ns+"orders")), []int{1, 2})
		same(t, must(client.Version(ctx, ns+"orders", registry.Latest)), kafka.RegisteredSchema{SubjectVersion: kafka.SubjectVersion{Subject: ns + "orders", Version: 2}, ID: secondID, Schema: second})
		same(t, must(client.Lookup(ctx, ns+"orders", first)).ID, firstID)
		same(t, must(client.Resolve(ctx, secondID)), kafka.ResolvedSchema{ID: secondID, Schema: second, Imports: []kafka.SchemaImport{{Name: "Money", Schema: money}, {Name: "Price", Schema: price}}})
		same(t, must(client.ReferencedBy(ctx, ns+"money", 1)), []int{priceID})
		same(t, must(client.UsesOf(ctx, secondID)), []kafka.SubjectVersion{{Subject: ns + "orders", Version: 2}})
		latest := must(client.Overview(ctx))
		if i := slices.IndexFunc(latest, func(s kafka.ListedSubject) bool { return s.Name == ns+"orders" }); i < 0 {
			t.Errorf("%v lacks the subject", latest)
		} else {
			same(t, latest[i], kafka.ListedSubject{Name: ns + "orders", Version: 2, ID: secondID, Type: kafka.Avro})
		}

		fails(t, errorOf(client.Version(ctx, ns+"orders", 3)), registry.ErrNotFound, "no version 3 of subject")
		fails(t, errorOf(client.Versions(ctx, ns+"none")), registry.ErrNotFound, "no subject")
		fails(t, errorOf(client.Lookup(ctx, ns+"orders", money)), registry.ErrNotFound, "no such schema")
		fails(t, errorOf(client.Resolve(ctx, 1<<30)), registry.ErrNotFound, "no schema with id 1073741824")
		fails(t, errorOf(client.Register(ctx, ns+"broken", kafka.Schema{Type: kafka.Avro, Text: "{"})), registry.ErrRejected, "refuses it")

		same(t, client.Delete(ctx, ns+"orders"), nil)
		same(t, slices.Contains(must(client.Subjects(ctx)), ns+"orders"), false)
		fails(t, client.Delete(ctx, ns+"orders"), registry.ErrNotFound, "no subject")
		same(t, client.Describe().Status, kafka.Connected)
	})
}

func TestEachTypeComesBack(t *testing.T) {
	onBoth(t, func(t *testing.T, client *registry.Client, ns string) {
		for _, schema := range []kafka.Schema{
			{Type: kafka.Protobuf, Text: `syntax = "proto3"; message Parcel { string id = 1; }`},
			{Type: kafka.JSONSchema, Text: `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object"}`},
		} {
			id := must(client.Register(t.Context(), ns+string(schema.Type), schema))
			same(t, must(client.ByID(t.Context(), id)), schema)
			same(t, must(client.Version(t.Context(), ns+string(schema.Type), 1)).Schema, schema)
		}
	})
}

func TestOddNamesStayOneSubject(t *testing.T) {
	onBoth(t, func(t *testing.T, client *registry.Client, ns string) {
		for i, name := range []string{"shop/money.proto", "a b", "100%", "a%2Fb", "a+b", "a?permanent=true", "a#b", "a;b", "größe", "x/versions", "a/../b"} {
			schema := record(fmt.Sprint("Odd", i))
			must(client.Register(t.Context(), ns+name, schema))
			same(t, must(client.Version(t.Context(), ns+name, 1)).Schema, schema)
			if names := must(client.Subjects(t.Context())); !slices.Contains(names, ns+name) {
				t.Errorf("%q is not among %q", name, names)
			}
		}
		// Each of these would be the path of the registry's own default.
		before := must(client.DefaultCompatibility(t.Context()))
		for _, name := range []string{"", " ", ".", "..", "a\nb"} {
			fails(t, client.SetCompatibility(t.Context(), name, "FULL"), registry.ErrRejected, "can't be the name")
		}
		same(t, must(client.DefaultCompatibility(t.Context())), before)
	})
}

func TestVerdictsOfARealRegistry(t *testing.T) {
	server, ctx, subject := kafkatest.SharedRegistry(t), t.Context(), kafkatest.Prefix()+"orders"
	client := server.Open(t)
	compatible := func(schema kafka.Schema) bool { return must(client.Check(ctx, subject, schema)).Compatible }
	same(t, compatible(record("Order", "id string")), true)
	must(client.Register(ctx, subject, record("Order", "id string")))
	same(t, client.SetCompatibility(ctx, subject, "BACKWARD"), nil)
	if _, answer := server.Ask(t, http.MethodGet, "/config/"+url.PathEscape(subject), ""); !strings.Contains(answer, `"BACKWARD"`) {
		t.Errorf("the registry says %s", answer)
	}
	same(t, must(client.Compatibility(ctx, subject)), kafka.SubjectCompatibility{Level: "BACKWARD", Own: true})

	required := record("Order", "id string", "total long")
	same(t, compatible(required), false)
	fails(t, errorOf(client.Register(ctx, subject, required)), registry.ErrRejected, "Incompatible")
	fails(t, errorOf(client.Check(ctx, subject, kafka.Schema{Type: kafka.Avro, Text: "{"})), registry.ErrRejected, "refuses it")

	// It can read what version 2 wrote, but not what version 1 did.
	must(client.Register(ctx, subject, record("Order", "id string", `total long ,"default":0`)))
	same(t, compatible(required), true)
	same(t, client.SetCompatibility(ctx, subject, "BACKWARD_TRANSITIVE"), nil)
	same(t, compatible(required), false)
	fails(t, client.ResetCompatibility(ctx, subject), registry.ErrRejected, "can't take")
}

// After a soft delete, the ids would still resolve, and the versions would be numbered on.
func TestApicurioDeletesASubjectForGood(t *testing.T) {
	ctx, shared, subject := t.Context(), kafkatest.SharedRegistry(t), kafkatest.Prefix()+"gone"
	client := shared.Open(t)
	id := must(client.Register(ctx, subject, record("Gone", "first string")))
	same(t, client.Delete(ctx, subject), nil)
	fails(t, errorOf(shared.Open(t).Resolve(ctx, id)), registry.ErrNotFound, "no schema with id")
	must(client.Register(ctx, subject, record("Gone", "second string")))
	same(t, must(client.Versions(ctx, subject)), []int{1})
}
