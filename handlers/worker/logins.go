package worker

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

// jobOf finds a stream's logins by the clusters' names. The console sends no address and no login, so it can't make a worker dial elsewhere.
func (p *Process) jobOf(stream kafka.Stream) (mirror.Job, error) {
	var found [2]*config.Cluster
	for side, name := range []string{stream.Source, stream.Destination} {
		i := slices.IndexFunc(p.clusters, func(c config.Cluster) bool { return c.Name == name })
		if i < 0 {
			return mirror.Job{}, fmt.Errorf("there is no login for cluster %s in the worker's configuration file", name)
		}
		found[side] = &p.clusters[i]
	}
	return mirror.Job{Stream: stream, Source: *found[0].ReadSettings(), Destination: *found[1].WriteSettings()}, nil
}

// prove comes before joining the group, which would give partitions to a worker that can't write them.
func prove(ctx context.Context, job mirror.Job) error {
	logins, ctx := errgroup.WithContext(ctx)
	logins.Go(func() error { return proveLogin(ctx, job.Source, job.Stream.Source, job.Stream.SourceID) })
	logins.Go(func() error {
		return proveLogin(ctx, job.Destination, job.Stream.Destination, job.Stream.DestinationID)
	})
	return logins.Wait()
}

func proveLogin(ctx context.Context, settings conn.Settings, name, clusterID string) error {
	client, err := cluster.Open(settings)
	if err != nil {
		return err
	}
	defer client.Close()
	state, err := client.Probe(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("cluster %s can't be used: %w", name, err)
	case state.ClusterID != clusterID:
		return fmt.Errorf("the login for %s leads to cluster %s, but the stream is for %s", name, state.ClusterID, clusterID)
	}
	return nil
}
