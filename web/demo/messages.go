package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kastellan/kafka/embedded"
	"kastellan/kafka/registry"
	"kastellan/kafka/serde"
)

const sampleOrders = 120

// shop writes records as the shop's services would.
type shop struct {
	schemas map[string]*serde.Schema
	records []embedded.Record
	err     error
}

// addMessages fills prod's topics of orders and payments with the last two hours, in each format that the console reads.
func (s *story) addMessages(ctx context.Context, c *Clusters) {
	sh := shop{schemas: map[string]*serde.Schema{}}
	s.do(func() error {
		return s.Clusters.UseRegistry("prod", func(client *registry.Client) error {
			for subject, version := range map[string]int{"orders.created-value": 3, "orders.state-key": 1, "orders.shipped-value": 2, "payments.authorized-value": 2} {
				resolved, err := client.Resolve(ctx, c.SchemaID(subject, version))
				if err == nil {
					sh.schemas[subject], err = serde.Compile(resolved)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
	s.do(func() error {
		for n := range sampleOrders {
			sh.order(n, time.Now().Add(-time.Duration(sampleOrders-n)*time.Minute+time.Duration(n*n%50)*time.Second))
		}
		producer, err := c.running[2].Producer()
		if err != nil {
			return err
		}
		defer producer.Close()
		return errors.Join(sh.err, producer.Produce(ctx, sh.records...))
	})
}

func (s *shop) framed(subject, format string, args ...any) []byte {
	encoded, err := s.schemas[subject].Encode(fmt.Sprintf(format, args...), "")
	s.err = errors.Join(s.err, err)
	return encoded
}

func (s *shop) order(n int, at time.Time) {
	id, cents := fmt.Sprint("order-", 48100+n), 499+n*n*37%19000
	write := func(topic string, key, value []byte) {
		headers := [][2]string{{"trace-id", fmt.Sprintf("%016x", (n+7)*0x9e3779b97f4a7)}, {"source", "checkout"}}
		s.records = append(s.records, embedded.Record{Topic: topic, Key: key, Value: value, Time: at, Headers: headers})
	}
	created := s.framed("orders.created-value", `{"id":%q,"customer":"customer-%d","placedAt":%d,"items":%d,"total":{"cents":%d,"currency":"EUR"},"channel":%q}`,
		id, 1000+n*53%400, at.UnixMilli(), 1+n%4, cents, []string{"WEB", "APP", "WEB", "STORE"}[n%4])
	if n == sampleOrders-6 {
		// A producer with a fault has cut this one off.
		created = created[:len(created)/2]
	}
	write("orders.created", []byte(id), created)
	write("payments.authorized", []byte(id), s.framed("payments.authorized-value",
		`{"order_id":%q,"cents":%d,"currency":"EUR","card":{"brand":%q,"last_digits":"%04d"}}`, id, cents, []string{"visa", "mastercard"}[n%2], n*7919%10000))
	amount, err := serde.Encode(fmt.Sprint(cents), serde.Long)
	s.err = errors.Join(s.err, err)
	write("payments.ledger", []byte(id), amount)
	key := s.framed("orders.state-key", `{"id":%q}`, id)
	write("orders.state", key, []byte("paid"))
	if n%3 == 0 {
		write("orders.shipped", []byte(id), s.framed("orders.shipped-value", `{"orderId":%q,"carrier":"post","parcels":%d}`, id, 1+n%2))
		write("orders.state", key, nil)
	}
}
