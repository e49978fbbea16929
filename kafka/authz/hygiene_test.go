package authz_test

import (
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

func TestFlaws(t *testing.T) {
	seen := func(r kafka.Resource) bool { return !strings.HasPrefix(r.Name, "hidden") }
	inventory := authz.Inventory{Topics: authz.Listing{Names: []string{"orders", "payments"}, Whole: seen}, Groups: authz.Listing{Whole: seen}}
	// The first binding is the one that is judged.
	for bindings, want := range map[string]string{
		"ALLOW User:a * read topic orders":                                             "",
		"ALLOW User:a * read topic pay+":                                               "",
		"ALLOW User:a * read topic hidden":                                             "",
		"ALLOW User:a * read group *":                                                  "",
		"ALLOW User:a * write transactional-id x":                                      "",
		"ALLOW User:a * delete cluster kafka-cluster":                                  "",
		"ALLOW User:a * unknown-16 topic orders":                                       "",
		"ALLOW User:CN=*.example,OU=* * read topic orders":                             "",
		"DENY User:* * delete topic orders":                                            "",
		"ALLOW User:a * read topic order":                                              "matches-nothing No such topic",
		"ALLOW User:a * read topic q+":                                                 "matches-nothing No such topic",
		"ALLOW User:a * read group g":                                                  "matches-nothing No such group",
		"DENY User:a * read topic ord*":                                                "matches-nothing It matches nothing: a *",
		"ALLOW User:a * read topic *+":                                                 "matches-nothing It matches nothing: a *",
		"ALLOW User:a * read topic orders,payments":                                    "matches-nothing It matches nothing: a topic's name",
		"ALLOW User:a * write transactional-id x*":                                     "matches-nothing A *",
		"ALLOW User:a * write group *":                                                 "matches-nothing Kafka never checks write on a group. The ACL allows only describe",
		"DENY User:a * write group *":                                                  "matches-nothing It matches nothing: Kafka never checks write",
		"ALLOW User:a * alter cluster prod":                                            "matches-nothing It matches nothing: the cluster's name",
		"DENY User:a app.example read topic orders":                                    "matches-nothing It matches nothing: Kafka compares the host with",
		"DENY User:a ::1 read topic orders":                                            "matches-nothing It matches nothing: Kafka compares the host as text",
		"DENY User:a 10.0.0.0/8 read topic orders":                                     "matches-nothing It matches nothing: a range",
		"ALLOW user:a * read topic orders":                                             "matches-nothing Kafka compares principals exactly",
		"ALLOW User:app-* * read topic orders":                                         "matches-nothing Only User:*",
		"ALLOW User:a 10.0.0.1 describe topic orders; ALLOW User:a * read topic o+":    "covered A wider ALLOW",
		"DENY User:a * read topic orders; DENY User:* * all topic *":                   "covered A wider DENY",
		"DENY User:a * describe topic orders; DENY User:a * read topic *":              "",
		"ALLOW User:a * read topic orders; ALLOW User:a 10.0.0.1 read topic *":         "",
		"DENY User:root * read topic orders":                                           "covered The principal is a super user",
		"ALLOW User:a * read topic orders; DENY User:* * all topic o+":                 "overridden A DENY refuses all",
		"ALLOW User:a * read topic orders; DENY User:a * read topic *":                 "overridden A DENY refuses read. It still allows describe",
		"ALLOW User:a * read topic o+; DENY User:a * read topic orders":                "",
		"ALLOW User:a * all topic orders; DENY User:a * read topic *":                  "",
		"ALLOW User:* * read topic orders; DENY User:a * all topic *":                  "everyone It allows every client,",
		"ALLOW User:* 10.0.0.1 read topic orders":                                      "everyone It allows every client from 10.0.0.1,",
		"ALLOW User:* * read topic orders; DENY User:* * all topic *":                  "overridden A DENY refuses all",
		"ALLOW User:a * read topic orders; DENY User:a 10.0.0.0/8 all topic *":         "",
		"ALLOW User:a 10.0.0.1 read topic orders; ALLOW User:a 10.0.0.0/8 all topic *": "",
	} {
		acls, got := parse(bindings), ""
		for _, flaw := range authz.NewIndex(setOf(acls), closed).Hygiene(inventory) {
			if flaw.ACL == acls[0] {
				got += string(flaw.Kind) + " " + flaw.Says + "\n"
			}
		}
		if !strings.HasPrefix(got, want) || strings.Count(got, "\n") != min(1, len(want)) {
			t.Errorf("%s: %q", bindings, got)
		}
	}
}

func TestABindingThatDecidesNothingMayStillCloseAResource(t *testing.T) {
	for _, binding := range []string{"ALLOW User:a app.example read topic orders", "ALLOW user:a * read topic orders", "ALLOW User:a * write group g"} {
		for want, settings := range map[bool]kafka.Authorizer{true: {}, false: closed} {
			if says := authz.NewIndex(setOf(parse(binding)), settings).Hygiene(authz.Inventory{})[0].Says; strings.Contains(says, "opens it to everyone") != want {
				t.Errorf("%s with %+v: %s", binding, settings, says)
			}
		}
	}
}

// People act on the whole list, so removing all that it calls useless at once must change no answer.
func TestRemovingWhatDoesNothingChangesNoAnswer(t *testing.T) {
	removed := map[authz.FlawKind]int{}
	for seed := range uint64(400) {
		w := newWorld(seed, seed%3 == 0)
		var useless []kafka.ACL
		for _, flaw := range w.Hygiene(authz.Inventory{}) {
			idle := flaw.By != nil && !strings.Contains(flaw.Says, "still allows") || strings.HasPrefix(flaw.Says, "It matches nothing") || strings.Contains(flaw.Says, "super user")
			if idle && !strings.Contains(flaw.Says, "opens it to everyone") {
				useless = append(useless, flaw.ACL)
				removed[flaw.Kind]++
			}
		}
		tidy := w.without(useless...)
		for range 300 {
			q, _ := w.question()
			possible := q.Type == kafka.ResourceTopic && strings.Trim(q.Name, "ab.") == "" || q.Name == kafka.ClusterResourceName || q.Type != kafka.ResourceTopic && q.Type != kafka.ResourceCluster && q.Name != kafka.Wildcard
			if possible && slices.Contains(authz.Honoured(q.Type), q.Operation) && w.Decide(q).Allowed != tidy.Decide(q).Allowed {
				t.Fatalf("seed %d, %+v: %s Afterwards: %s", seed, q, w.Decide(q).Reason(), tidy.Decide(q).Reason())
			}
		}
	}
	if min(removed[authz.Covered], removed[authz.Overridden], removed[authz.MatchesNothing]) < 100 {
		t.Errorf("too few were removed: %v", removed)
	}
}
