package brooklin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"kastellan/handlers/service/datastreams"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Health is the answer of /health.
type Health struct {
	ClusterName  string      `json:"clusterName"`
	InstanceName string      `json:"instanceName"`
	Connectors   []Connector `json:"connectors"`
}

// Connector is a cluster that streams read.
type Connector struct {
	ConnectorName string `json:"connectorName"`
	Tasks         []Task `json:"tasks"`
}

// Task is a stream, with all its workers together.
type Task struct {
	Name             string `json:"name"`
	Datastreams      string `json:"datastreams"`
	Source           string `json:"source"`
	Destination      string `json:"destination"`
	Partitions       string `json:"partitions"`
	SourceCheckpoint string `json:"sourceCheckpoint"`
	StatusCode       string `json:"statusCode"`
	StatusMessage    string `json:"statusMessage"`
}

func (a *API) health(c *call) error {
	tasks, err := a.Datastreams.Tasks(c.Context(), c.actor)
	if err != nil {
		return err
	}
	slices.SortStableFunc(tasks, func(a, b datastreams.Task) int { return cmp.Compare(a.ConnectorName, b.ConnectorName) })
	health := Health{ClusterName: a.config.ClusterName, InstanceName: a.instance, Connectors: []Connector{}}
	for i, task := range tasks {
		if i == 0 || tasks[i-1].ConnectorName != task.ConnectorName {
			health.Connectors = append(health.Connectors, Connector{ConnectorName: task.ConnectorName})
		}
		connector := &health.Connectors[len(health.Connectors)-1]
		connector.Tasks = append(connector.Tasks, taskOf(task))
	}
	c.json(http.StatusOK, health)
	return nil
}

// taskOf writes lists and maps as Java prints them.
func taskOf(t datastreams.Task) Task {
	var partitions, checkpoints []string
	for _, p := range t.Measured.Partitions {
		name := fmt.Sprintf("%s-%d", p.Topic, p.Partition)
		if partitions = append(partitions, name); p.Checkpoint != kafka.NoOffset {
			checkpoints = append(checkpoints, fmt.Sprintf("%s=%d", name, p.Checkpoint))
		}
	}
	task := Task{
		Name: t.Name, Datastreams: t.Name, Source: t.Source.ConnectionString, Destination: t.Destination.ConnectionString,
		Partitions: "[" + strings.Join(partitions, ", ") + "]", SourceCheckpoint: "{" + strings.Join(checkpoints, ", ") + "}",
	}
	task.StatusCode, task.StatusMessage = verdict(t.Measured.StreamSummary)
	return task
}

// verdict takes waiting for a broker as an error, as Brooklin's users alert on nothing else. Waiting for a first topic is none.
func verdict(s kafka.StreamSummary) (code, message string) {
	switch {
	case s.State == kafka.StreamStopped:
		return "COMPLETE", "stopping; it waits for " + usertext.JoinSome(s.Pending, 10)
	case s.State == kafka.StreamPaused:
		return "PAUSED", cmp.Or(s.Problem, string(s.State))
	case s.State == kafka.StreamHalted, s.State == kafka.StreamWaiting && !strings.HasSuffix(s.Problem, kafka.NoTopicYet):
		return "ERROR", s.Problem
	default:
		return "OK", cmp.Or(s.Problem, string(s.State))
	}
}
