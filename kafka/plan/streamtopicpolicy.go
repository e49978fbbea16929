package plan

import (
	"slices"

	"kastellan/kafka"
)

// CopyJudge finds the policies that a step on a stream's own topic would break. live is the topic as it is, if it exists.
type CopyJudge func(step Step, live kafka.Topic) kafka.Findings

// permits tells the breaches of a step for a source topic's copy. One that the topic can do without is only a warning, and the step is left out.
func (p *copyPlanner) permits(topic string, step Step, live kafka.Topic, needed bool) bool {
	if p.Judge == nil {
		return true
	}
	breaches := slices.DeleteFunc(p.Judge(step, live), func(f kafka.Finding) bool { return f.Severity == kafka.Note })
	for _, breach := range breaches {
		switch breach.Subject = topic; {
		case breach.Severity != kafka.Error:
			breach.Message = "on " + p.Stream.Destination + ", " + breach.Message
		case needed:
			breach.Message = "topic " + topic + " can't be copied to " + p.Stream.Destination + ": " + breach.Message
		default:
			breach.Severity, breach.Message = kafka.Warning, "the copy of topic "+topic+" is left as it is: "+breach.Message
		}
		p.Findings = append(p.Findings, breach)
	}
	return !breaches.HasError()
}
