package kafka_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
)

func FuzzQuotaKey(f *testing.F) {
	for _, key := range []string{"user=", "client-id=a%26user%3Db&user=%3Cdefault%3E", "user=a&user=b", "tenant=a", "ip=%", ""} {
		f.Add(key, "user=a")
	}
	f.Add("user=a%2C+client-id+b", "client-id=b&user=a")
	f.Fuzz(func(t *testing.T, one, other string) {
		a, errA := kafka.ParseQuotaKey(one)
		b, errB := kafka.ParseQuotaKey(other)
		if errA == nil && (a.Key() != one || len(a.Parts()) == 0) {
			t.Errorf("%q is read as %+v", one, a)
		}
		if errA == nil && errB == nil && (a.String() == b.String()) != (one == other) {
			t.Errorf("%q is %s, and %q is %s", one, a, other, b)
		}
	})
}

func TestEachKeyOfAUserIsDecidedOnItsOwn(t *testing.T) {
	name := func(text string) kafka.QuotaName { return kafka.QuotaName{Name: text} }
	quotas := kafka.Quotas{
		{User: name("alice")}:                           {kafka.ProducerByteRate: 1},
		{User: name("alice"), ClientID: name("batch")}:  {kafka.ProducerByteRate: 2},
		{User: name("bob"), ClientID: name("other")}:    {kafka.ProducerByteRate: 3},
		{User: kafka.Unlisted, ClientID: name("ruled")}: {kafka.ProducerByteRate: 4},
		{ClientID: kafka.Unlisted}:                      {kafka.ProducerByteRate: 5, kafka.ConsumerByteRate: 6},
	}
	var got []string
	for _, client := range quotas.LimitsOfUser(kafka.QuotaUserOf("User:alice")) {
		for _, key := range client.Limits.Keys() {
			got = append(got, fmt.Sprint(client.ClientID, " ", key, " ", client.Limits[key].Value, " ", client.Limits[key].From))
		}
	}
	if diff := cmp.Diff([]string{
		"{ true} producer-byte-rate 1 user alice",
		"{ true} consumer-byte-rate 6 default client-id",
		"{batch false} producer-byte-rate 2 user alice, client-id batch",
		"{batch false} consumer-byte-rate 6 default client-id",
		"{ false} producer-byte-rate 1 user alice",
	}, got); diff != "" {
		t.Error(diff)
	}
}
