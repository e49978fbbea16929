package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/kafkatest"
)

const otherSteps = "steps are not those with the digest"

const boundSpec = `topics: [{name: bound-a, others: {retention.ms: 1000}}]
acls: [{resource-type: topic, mask: bound-a, principals: [User:bound], operations: [read]}]
quotas: [{user: bound, producer-byte-rate: 1000}]
schemas: [{subject: bound-a-value, schema: '"string"'}]
`

func (j *job) stepsDigest(file string) string {
	j.t.Helper()
	return j.run("plan", file, "--cluster", "dev", "--format", "json").want(2).json().StepsDigest
}

func (j *job) proposeSteps(file, digest string, more ...string) ran {
	j.t.Helper()
	return j.run(append([]string{"propose", file, "--cluster", "dev", "--reason", "A test", "--steps-digest", digest}, more...)...)
}

// answeredWith is the job with a text replaced in all that the console answers.
func (j *job) answeredWith(text, replacement string) *job {
	return j.proxied(func(w http.ResponseWriter, r *http.Request, console http.Handler) {
		answer := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		console.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Del("Content-Length")
		w.WriteHeader(answer.Code)
		must(w.Write(bytes.ReplaceAll(answer.Body.Bytes(), []byte(text), []byte(replacement))))
	})
}

func reviewedSteps(j *job) {
	pullRequest := j.as("bound-viewer", "viewer")
	j.write("bound.yaml", boundSpec)
	reviewed := pullRequest.stepsDigest("bound.yaml")
	pullRequest.run("plan", "bound.yaml", "--cluster", "dev").want(2, "Steps digest: "+reviewed+"\n")
	pullRequest.run("plan", "bound.yaml", "--cluster", "dev", "--format", "markdown").want(2, "Steps digest: `"+reviewed+"`")
	j.proposeSteps("bound.yaml", reviewed, "--cluster", "prod").want(1, otherSteps)
	j.write("bound.yaml", strings.Replace(boundSpec, "[read]", "[read, write]", 1))
	j.proposeSteps("bound.yaml", reviewed).want(1, otherSteps, "ALLOW read, write on topic bound-a")
	j.wantStored("bound", 0, 0)

	j.write("bound.yaml", "# A comment makes no step.\n"+boundSpec)
	opened := j.proposeSteps("bound.yaml", strings.ToUpper(reviewed[:12]), "--format", "json").want(2).json()
	j.proposeSteps("bound.yaml", reviewed).want(2, "has this plan already")
	j.proposeSteps("bound.yaml", strings.Repeat("0", 64)).want(1, otherSteps)
	j.run("apply", opened.Change.ID.String()).want(2)
	j.proposeSteps("bound.yaml", reviewed).want(0, "No change")

	j.write("bound.yaml", strings.Replace(boundSpec, "name: bound-a,", "name: bound-a, partitions: 5,", 1))
	reviewed = pullRequest.stepsDigest("bound.yaml")
	j.grow("bound-a", 2)
	j.proposeSteps("bound.yaml", reviewed).want(1, otherSteps)
	j.wantStored("bound", 1, 1)
}

func reviewedStream(j *job) {
	j = j.as("bound-copier", "editor", "--messages")
	const stream = "streams: [{name: bound-copy, source: prod, topics: [bound-b], start: %s}]"
	j.write("copy.yaml", fmt.Sprintf(stream, "earliest"))
	reviewed := j.stepsDigest("copy.yaml")
	j.write("copy.yaml", fmt.Sprintf(stream, "latest"))
	j.proposeSteps("copy.yaml", reviewed).want(1, otherSteps)
	j.write("copy.yaml", fmt.Sprintf(stream, "earliest"))
	j.proposeSteps("copy.yaml", reviewed).want(2, "stream bound-copy")

	// An apply that is under way is handed back whatever the plan is now, so its own steps count.
	applying := j.answeredWith(`"state":"open"`, `"state":"applying"`)
	applying.proposeSteps("copy.yaml", reviewed).want(2, "and is applying")
	applying.proposeSteps("copy.yaml", strings.Repeat("0", 64)).want(1, "is applying, but its "+otherSteps)

	// A group that appears changes no step, but the stream would go on from its offsets.
	source := j.fakes["prod"]
	if err := source.CreateUnreplicated(j.t.Context(), "inherited", 1); err != nil {
		j.t.Fatal(err)
	}
	j.write("heir.yaml", "streams: [{name: heir, source: prod, topics: [inherited], group-id: heir}]")
	reviewed = j.stepsDigest("heir.yaml")
	if err := source.Commit(j.t.Context(), "heir", "inherited", 0); err != nil {
		j.t.Fatal(err)
	}
	j.proposeSteps("heir.yaml", reviewed).want(1, otherSteps)
	viewer := j.as("heir-viewer", "viewer")
	j.proposeSteps("heir.yaml", viewer.stepsDigest("heir.yaml")).want(2, "stream heir")
}

func stepsThatChangeLate(j *job) {
	j.run("apply", j.propose("late", "dev", "topics: [{name: late}]").Change.ID.String()).want(2)
	j.write("late.yaml", "topics: [{name: late, partitions: 5}]")
	j.proxied(func(w http.ResponseWriter, r *http.Request, console http.Handler) {
		if r.Method == http.MethodPut {
			j.grow("late", 2)
		}
		console.ServeHTTP(w, r)
	}).proposeSteps("late.yaml", j.stepsDigest("late.yaml")).want(1, "no longer those that were planned")
	j.wantStored("late", 2, 1)

	// A console of an earlier release tells no digest, which mustn't pass for a match.
	reviewed := j.stepsDigest("late.yaml")
	j.answeredWith(`"steps_digest"`, `"something_of"`).proposeSteps("late.yaml", reviewed).want(1, "can't check --steps-digest")

	// A script's unset variable mustn't turn the check off.
	const proposal = `{"spec": "late", "cluster": "dev", "reason": "A test", "steps_digest": %s}`
	for _, unset := range []string{`""`, "null"} {
		if status, text := j.console.ask(j.t, http.MethodPost, "/changes", fmt.Sprintf(proposal, unset)); status/100 != 4 || !bytes.Contains(text, []byte("steps_digest")) {
			j.t.Errorf("the digest %s gets %d: %s", unset, status, text)
		}
	}
	j.wantStored("late", 2, 1)
	call[api.Change](j.t, j.console, http.MethodPost, "/changes", fmt.Sprintf(proposal, strconv.Quote(reviewed)))
}

func TestOnKafkaAPipelineOpensNoTopicThatItsPlanLeftClosed(t *testing.T) {
	t.Parallel()
	broker, topic := kafkatest.Shared(t, kafkatest.OpenByDefault), kafkatest.Prefix()+"guarded"
	j := newJobOn(t, fmt.Sprintf("listen: 127.0.0.1:0\nclusters: [{name: dev, approvals: 0, properties_file: %q}]", broker.PropertiesFile()))
	other := []string{"--force", "--allow-principal", "User:other", "--operation", "Read", "--topic", topic}
	broker.Run(t, kafkatest.ACLsTool, append(other, "--add")...)
	const acl = "acls: [{resource-type: topic, mask: %s, principals: [User:guard], operations: [read]}]"
	j.run("apply", j.propose("guarded", "dev", fmt.Sprintf(acl, topic)).Change.ID.String()).want(2)
	j.write("guarded.yaml", fmt.Sprintf(acl, topic+"-later"))
	reviewed := j.stepsDigest("guarded.yaml")

	// The steps stay the same, but now remove the topic's last ACL.
	broker.Run(t, kafkatest.ACLsTool, append(other, "--remove")...)
	kafkatest.Await(t, func() error {
		if j.stepsDigest("guarded.yaml") == reviewed {
			return errors.New("the digest is the same")
		}
		return nil
	})
	j.proposeSteps("guarded.yaml", reviewed).want(1, otherSteps, "everyone")
	j.proposeSteps("guarded.yaml", j.stepsDigest("guarded.yaml")).want(2, "Opened change")
}
