// Package demo has the clusters and the history of `kastellan demo`.
package demo

import (
	"context"
	"errors"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/store/config"
)

// Clusters are the running dev, stage and prod.
type Clusters struct {
	// Configured are dev and stage. An admin adds prod in the browser, from its properties.
	Configured []config.Cluster
	// All has prod too, for the workers.
	All        []config.Cluster
	prod       string
	running    []*embedded.Cluster
	registries map[string]*embedded.Registry
	schemaIDs  map[kafka.SubjectVersion]int
	// Client is a Kafka user of each, for checking a client.
	Client Login
	// quiet ends the traffic on prod, and waits for that.
	quiet func()
	// leaves take the consumers out of their groups.
	leaves []func()
}

// StartClusters starts them with a few topics and ACLs that were there before the console, and with traffic on prod.
func StartClusters(ctx context.Context) (*Clusters, error) {
	c := &Clusters{quiet: func() {}, Client: newLogin("shipping", "PLAIN; try topic shipping.labels and group shipping.printer")}
	c.registries, c.schemaIDs = map[string]*embedded.Registry{}, map[kafka.SubjectVersion]int{}
	for _, cluster := range []config.Cluster{{Name: "dev"}, {Name: "stage", Approvals: 1}, {Name: "prod"}} {
		if err := c.start(ctx, cluster); err != nil {
			c.Close()
			return nil, err
		}
	}
	if err := errors.Join(addLeftovers(ctx, c.running[2]), addSessions(ctx, c.running[2]), c.startTraffic(ctx, c.running[2])); err != nil {
		c.Close()
		return nil, err
	}
	if err := c.addLogReaders(ctx, c.running[2]); err != nil {
		c.Close()
		return nil, err
	}
	c.All = c.Configured
	prod := c.Configured[2].Settings
	c.Configured, c.prod = c.Configured[:2], prod.Text()+"sasl.password="+string(prod.Password)
	return c, nil
}

func (c *Clusters) start(ctx context.Context, cluster config.Cluster) error {
	running, err := embedded.StartWithUsers(3, map[string]string{c.Client.Name: c.Client.Password})
	if err != nil {
		return err
	}
	c.running = append(c.running, running)
	if cluster.Registry, err = c.startRegistry(cluster.Name); err != nil {
		return err
	}
	cluster.Settings, err = conn.FromProperties(running.Properties())
	cluster.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: []string{cluster.Settings.Principal()}, From: kafka.FromSettings}
	cluster.Authorizer.AllowEveryone.From = kafka.FromSettings
	c.Configured = append(c.Configured, cluster)
	compacted := map[string]string{"cleanup.policy": "compact"}
	return errors.Join(err,
		running.CreateTopic("_schemas", 1, compacted),
		running.CreateTopic("connect-offsets", 25, compacted),
		running.CreateTopic("platform.logs", 12, map[string]string{"retention.ms": "259200000"}),
		addShipping(ctx, running),
	)
}

// Close stops them.
func (c *Clusters) Close() {
	c.quiet()
	for _, leave := range c.leaves {
		leave()
	}
	for _, running := range c.running {
		running.Close()
	}
	for _, registry := range c.registries {
		registry.Close()
	}
}
