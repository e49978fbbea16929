package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/usertext"
	"kastellan/kafka/whocan"
)

// expiresSoon is when a broker's certificate gets a warning.
const expiresSoon = 14 * 24 * time.Hour

func contactsOf(c kafka.ClientCheck) []kafka.Contact {
	return slices.Concat(c.Bootstrap, c.Brokers)
}

// stageLabel lets one bootstrap server be down, as clients do.
func stageLabel(c authz.Checked, stage kafka.Stage) (string, tone) {
	failed := func(contact kafka.Contact) bool { return contact.FailedAt(stage) }
	switch {
	case failed(c.Entry), slices.ContainsFunc(c.Brokers, failed):
		return "Failed", bad
	case c.Entry.Reached < stage:
		return "Not reached", neutral
	case stage == kafka.StageTLS && !c.TLS, stage == kafka.StageLogin && !c.SASL:
		return "Not used", neutral
	case stage == kafka.StageIdentity && c.Unconfirmed:
		return "Unconfirmed", caution
	case stage < kafka.StageOperations:
		return "Passed", good
	case slices.ContainsFunc(c.Prospects, func(p authz.Prospect) bool { return p.Word == authz.No && p.Certain }):
		return "Refused", bad
	case len(c.Prospects) == 0:
		return "No topic named", neutral
	case slices.ContainsFunc(c.Prospects, func(p authz.Prospect) bool { return !p.Certain }):
		return "Told in part", caution
	}
	return "Passed", good
}

func reachLabel(contact kafka.Contact) (string, tone) {
	switch {
	case contact.FailedAt(kafka.StageNetwork):
		return "Unreachable", bad
	case contact.Problem != "":
		return "Reached; failed at " + contact.Reached.String(), caution
	}
	return "Reached", good
}

// problemsAt says each once, since every broker may have the same.
func problemsAt(c kafka.ClientCheck, stage kafka.Stage) (problems []string) {
	for _, contact := range contactsOf(c) {
		if contact.FailedAt(stage) && !slices.Contains(problems, contact.Problem) {
			problems = append(problems, contact.Problem)
		}
	}
	return problems[:min(len(problems), 5)]
}

// handshakes lists each certificate once.
func handshakes(c kafka.ClientCheck) (distinct []kafka.Handshake) {
	for _, contact := range contactsOf(c) {
		if h := contact.Handshake; h != nil && !slices.ContainsFunc(distinct, func(other kafka.Handshake) bool {
			return other.Subject == h.Subject && other.Expires.Equal(h.Expires) && slices.Equal(other.Hosts, h.Hosts)
		}) {
			distinct = append(distinct, *h)
		}
	}
	return distinct
}

func prospectTone(c authz.Checked, p authz.Prospect) tone {
	_, failed := c.Failure()
	switch {
	case p.Word == authz.No:
		return bad
	case p.Word == authz.Yes && p.Certain && !failed && !c.Comparison.Resources[0].Absent:
		return good
	}
	return caution
}

// prospectWords gives a verdict, and the rest of its sentence.
func prospectWords(c authz.Checked, p authz.Prospect) (verdict, rest string) {
	verb, rest := "produce", " to "+p.Topic
	switch {
	case p.Kind == authz.Transact:
		verb, rest = "produce in transactions", rest+" as "+kafka.Visible(p.TransactionalID)
	case p.Kind == authz.Consume && p.Group == "":
		verb, rest = "consume", " "+p.Topic+" without a group"
	case p.Kind == authz.Consume:
		verb, rest = "consume", " "+p.Topic+" in group "+kafka.Visible(p.Group)
	}
	var open []string
	for _, q := range p.Open {
		open = append(open, string(q.Operation)+" on "+q.Resource().String())
	}
	which := strings.Join(open, " and ")
	_, failed := c.Failure()
	switch {
	case p.Word == authz.No && p.Certain:
		return "It can't " + verb, rest + ": the broker refuses it " + which + "."
	case p.Word == authz.No:
		return "It probably can't " + verb, rest + ": the broker doesn't tell, and the ACLs don't allow " + which + "."
	case p.Word == authz.Unsaid:
		return "It isn't known whether it can " + verb, rest + ": the broker doesn't tell of " + which + "."
	case !p.Certain:
		return "It can probably " + verb, rest + ": the ACLs allow " + which + ", which the broker doesn't tell of."
	case failed:
		return "It is allowed to " + verb, rest + ", but will hang on the partitions of a broker that it can't use."
	case c.Comparison.Resources[0].Absent:
		return "It is allowed to " + verb, rest + ", but that topic doesn't exist."
	}
	return "It can " + verb, rest + "."
}

func failureWords(c kafka.ClientCheck, failed kafka.Contact) string {
	if c.Entry.Problem != "" {
		return "The client stops at the " + failed.Reached.String() + " stage."
	}
	return fmt.Sprintf("The client gets in, but fails at the %s stage of broker %d.", failed.Reached, failed.Broker)
}

func principalWords(c authz.Checked) string {
	switch {
	case c.Stated:
		return "as you stated it"
	case c.Principal == "":
		return "the token's owner"
	}
	return "probably; the broker's mapping rules may give another"
}

func differenceWords(c authz.Comparison) string {
	return "The broker and the ACLs disagree on " + usertext.Count(len(c.Differences()), "operation") + "."
}

func checkedQuestionURL(cluster string, q authz.Question) string {
	return address("/clusters/"+cluster+"/access", whocan.Inquiry{Client: q.Client, Operation: q.Operation, Type: q.Type, Name: q.Name}.Values())
}

func checkedJobURL(cluster string, client authz.Client, job authz.Job) string {
	if job.Kind == authz.Consume && job.Group == "" {
		return checkedQuestionURL(cluster, job.Questions(client)[0])
	}
	return address("/clusters/"+cluster+"/access", whocan.Inquiry{Client: client, Job: job}.Values())
}
