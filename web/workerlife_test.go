package web

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store/config"
)

func TestWorkersFollowAStreamFromItsMakingToItsSuccessor(t *testing.T) {
	t.Parallel()
	source := fakeCluster(t)
	clusters := []config.Cluster{named(t, "a", 0, source.Properties()), named(t, "b", 0, fakeCluster(t).Properties())}
	console := must(Open(t.Context(), config.Config{DataDir: t.TempDir(), Clusters: clusters, NoLocalWorker: true}, errorsFail(t)))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close), actors: map[grants.Role]service.Actor{}}
	ctx, admin := t.Context(), s.person("admin", grants.Everything(grants.Admin))
	s.actors[grants.Admin] = admin
	client := must(kgo.NewClient(append(must(clusters[0].Settings.FranzOptions(nil)), kgo.RecordPartitioner(kgo.ManualPartitioner()))...))
	defer client.Close()
	s.check(source.CreateTopic("t", 2, nil))
	write := func() {
		s.check(client.ProduceSync(ctx, &kgo.Record{Topic: "t"}, &kgo.Record{Topic: "t", Partition: 1}).FirstErr())
	}
	apply := func(fields string) {
		must(s.Specs.Save(ctx, admin, specs.Draft{Name: "mirror", Text: "streams: [{name: s, " + fields + "}]", Base: specs.AnyBase}))
		id := must(s.Changes.Propose(ctx, admin, changes.Proposal{Spec: "mirror", Cluster: "b", Reason: "A test"}))
		s.check(s.Changes.Apply(ctx, admin, id, nil))
		s.ended(id)
	}
	// standing counts the workers that take part, and those that have partitions.
	standing := func(state kafka.StreamState, records int64, running, active int) {
		t.Helper()
		want := fmt.Sprint(state, records, running, active, 0)
		eventually(t, "the stream is at "+want, func() bool {
			status, running, active := must(s.Streams.Get(ctx, admin, "s")), 0, 0
			for _, share := range status.Workers {
				if active += min(share.Partitions, 1); share.Running {
					running++
				}
			}
			return fmt.Sprint(status.State, status.Total.Records, running, active, len(status.Pending)) == want
		})
	}
	members := func() int { return len(must(kadm.NewClient(client).DescribeGroups(ctx, "g"))["g"].Members) }
	token := must(s.Accounts.CreateWorkerToken(ctx, admin, "east"))
	hire(t, "one", s.url, token, clusters)
	hire(t, "two", s.url, token, clusters)

	write()
	apply("source: a, topics: [t], group-id: g, max-workers: 1")
	standing(kafka.StreamRunning, 2, 2, 1)
	apply("source: a, topics: [t], group-id: g")
	write()
	standing(kafka.StreamRunning, 4, 2, 2)

	s.check(s.Streams.Stop(ctx, admin, streams.Order{Stream: "s"}))
	if standing(kafka.StreamStopped, 4, 0, 0); members() > 0 {
		t.Error("the stopped stream's group has members")
	}
	write()
	s.check(s.Streams.Resume(ctx, admin, streams.Order{Stream: "s"}))
	standing(kafka.StreamRunning, 6, 2, 2)

	apply("disabled: true")
	eventually(t, "the workers have dropped the deleted stream", func() bool {
		workers := must(s.Streams.Workers(ctx, admin))
		return members()+len(workers[0].Shares)+len(workers[1].Shares) == 0
	})
	write()
	apply("source: a, topics: [t], group-id: h, prefix: again.")
	standing(kafka.StreamRunning, 8, 2, 2)
}
