package whocan

import (
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/grants"
)

func (v View) ask(text string) Reply {
	return v.Answer(must(ParseInquiry(query(text))))
}

func TestAWildcardInAQuestionIsNoWordOnAll(t *testing.T) {
	v := viewOf("a", "ALLOW User:app read topic *", "DENY User:app read topic a", "ALLOW User:* write topic a", "DENY User:app write topic a")
	for text, want := range map[string][2]string{
		"principal=User:app&operation=read&resource_type=topic&name=*": {`User:app may read topic named "*".`, "no answer about every topic"},
		"principal=User:b&job=consume&topic=a&group=*":                 {`User:b may not consume topic a with group named "*".`, "no answer about every group"},
		"principal=User:*&job=produce&topic=a":                         {"A principal that no ACL names may produce to topic a.", "a principal's own may allow or deny more"},
		"principal=User:*&operation=alter&resource_type=cluster":       {"A principal that no ACL names may not alter the cluster.", "Ask about one principal"},
		"principal=User:app-*&job=produce&topic=a":                     {"User:app-* may produce to topic a.", "Only User:* stands for other principals"},
	} {
		if r := v.ask(text); r.Summary() != want[0] || len(r.Notes) != 1 || !strings.Contains(r.Notes[0], want[1]) || len(r.Missing) > 0 {
			t.Errorf("%s: %s With the notes %q, and missing %v", text, r.Summary(), r.Notes, r.Missing)
		}
	}
	if got := v.ask("principal=User:b&job=consume&topic=a&group=shop.").Summary(); !strings.HasSuffix(got, `group "shop.".`) {
		t.Error(got)
	}
	star := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: kafka.Wildcard}
	if v.Resource(star, Narrowing{}, 1).Prefix || !viewOf("a", "ALLOW User:a read topic *…").Resource(star, Narrowing{}, 1).Prefix {
		t.Error("* as a prefix is not told from the wildcard")
	}
	everyone := kafka.Authorizer{SuperUsers: kafka.Setting[[]string]{Value: []string{kafka.Everyone}, From: kafka.FromSettings}}
	if listed := New(v.State, everyone, nil).For(under(grants.All)).principals()[kafka.Everyone]; listed.SuperUser {
		t.Error("everyone is listed as a super user")
	}
}

func TestARefusalIsDoubtedIfTheBrokerHidesThatItMayBeOpen(t *testing.T) {
	const unguarded, half = "principal=User:b&job=produce&topic=free", "principal=User:b&job=consume&topic=a&group=free"
	for setting, want := range map[kafka.Setting[bool]]bool{{Hidden: true}: true, {}: false, {Hidden: true, From: kafka.FromSettings}: false} {
		v := New(stateOf("a", "ALLOW User:a read topic a"), kafka.Authorizer{AllowEveryone: setting}, nil).For(under(grants.All))
		if r := v.ask(unguarded); r.Doubtful() != want || strings.Contains(r.Reason(), "may well be true") != want || v.ask(half).Doubtful() {
			t.Errorf("with %+v: %t, %s", setting, r.Doubtful(), r.Reason())
		}
	}
}

func TestATeamIsWarnedOfRemovingTheLastACL(t *testing.T) {
	settings := kafka.Authorizer{SuperUsers: kafka.Setting[[]string]{Value: []string{"User:root"}, From: kafka.FromSettings}}
	checkup := New(stateOf("ours.a", "ALLOW User:root read topic ours.a"), settings, nil).For(under("ours.")).Hygiene(Survey{}, "", firstPage)
	if says := checkup.Groups[slices.Index(FlawKinds(), authz.Covered)].Items[0].Says; !strings.HasSuffix(says, authz.Opens) {
		t.Error(says)
	}
}

func TestAProbeThatANarrowerACLShowsProvesNothing(t *testing.T) {
	v := viewOf("", "ALLOW User:a read topic ops.…", "ALLOW User:console describe topic ops.k…")
	checkup := v.Hygiene(Survey{Absent: map[string]bool{"ops.kastellan-probe": true}}, "", firstPage)
	if unused := checkup.Groups[slices.Index(FlawKinds(), authz.MatchesNothing)]; unused.Total > 0 || checkup.Unsettled != 2 {
		t.Errorf("unused: %+v, and %d not judged", unused.Items, checkup.Unsettled)
	}
}
