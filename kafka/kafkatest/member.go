package kafkatest

import (
	"sync"
	"testing"
)

// Join has a Java consumer subscribe to a topic, and returns before it is in the group. It commits nothing, and stays until leave is
// called or the test ends. With group.protocol set to share, it is a share consumer.
func (c JavaClient) Join(tb testing.TB, group, topic string) (leave func()) {
	tb.Helper()
	call := javaCall{Properties: c.With("group.id", group).properties, Topic: topic, Producer: Prefix()}
	c.java.call(tb, "join", call, nil)
	leave = sync.OnceFunc(func() { c.java.call(tb, "leave", call, nil) })
	tb.Cleanup(leave)
	return leave
}
