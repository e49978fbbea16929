package brooklin

import (
	"bytes"

	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/usertext"
)

var actions = []string{"pause", "resume", "stop", "pauseSourcePartitions", "resumeSourcePartitions"}

// parameters are those of all actions.
type parameters struct {
	// Force also covers the streams with the same task prefix, but here each stream has its own.
	Force            bool              `json:"force"`
	SourcePartitions map[string]string `json:"sourcePartitions"`
}

func (a *API) action(c *call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	var p parameters
	empty := len(bytes.TrimSpace(body)) == 0
	if !empty {
		if err := datastream.DecodeJSON(body, &p); err != nil {
			return badRequest("%v", err)
		}
	}
	switch action := c.URL.Query().Get("action"); action {
	case "pause":
		return a.Datastreams.Pause(c.Context(), c.actor, c.name)
	case "resume":
		return a.Datastreams.Resume(c.Context(), c.actor, c.name)
	case "stop":
		return a.Datastreams.Stop(c.Context(), c.actor, c.name, p.Force)
	case "pauseSourcePartitions":
		selected, err := p.selection()
		if err != nil {
			return err
		}
		return a.Datastreams.PausePartitions(c.Context(), c.actor, c.name, selected)
	case "resumeSourcePartitions":
		if empty {
			return a.Datastreams.ResumePartitions(c.Context(), c.actor, c.name, func(kafka.TopicPartition) bool { return true })
		}
		selected, err := p.selection()
		if err != nil {
			return err
		}
		return a.Datastreams.ResumePartitions(c.Context(), c.actor, c.name, selected.Has)
	case "":
		return badRequest("a POST to a datastream needs ?action= with one of %s", usertext.Join(actions))
	default:
		return badRequest("there is no action %s; %s", usertext.Quote(action), usertext.Suggest(action, actions))
	}
}

func (p parameters) selection() (datastream.Selection, error) {
	if p.SourcePartitions == nil {
		return datastream.Selection{}, badRequest(`sourcePartitions is required, as in {"sourcePartitions": {"topic": "1,2"}}`)
	}
	selected, err := datastream.ParseSelection(p.SourcePartitions)
	if err != nil {
		return selected, badRequest("in sourcePartitions, %v", err)
	}
	return selected, nil
}
