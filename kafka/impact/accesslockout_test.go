package impact_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
)

// consoleOnly has one login, which owns topic t. With no function to ask, the broker is silent.
func consoleOnly(ask func(impact.Login, []kafka.Authorized) kafka.Standing) impact.Own {
	if ask == nil {
		ask = func(impact.Login, []kafka.Authorized) kafka.Standing { return kafka.Standing{} }
	}
	return impact.Own{
		Cluster: "prod", Logins: []impact.Login{{Cluster: "prod", Principal: "User:console"}}, StepsPerCall: 500, Ask: ask,
		Claims: []plan.Claim{{Object: plan.Object{Kind: plan.KindTopic, Key: "t"}}},
	}
}

// seenAs answers as a broker would that knows the console's login by some name, at 10.0.0.1. root is its super user.
func seenAs(in impact.Input, name string) func(impact.Login, []kafka.Authorized) kafka.Standing {
	settings := kafka.Authorizer{SuperUsers: kafka.Setting[[]string]{Value: []string{"User:root"}}, AllowEveryone: kafka.Setting[bool]{Value: in.State.MayBeOpen}}
	return func(login impact.Login, resources []kafka.Authorized) kafka.Standing {
		x, client := authz.NewIndex(in.State.ACLs, settings), authz.Client{Principal: login.Principal, Host: "10.0.0.1"}
		if login.Role == "" {
			client.Principal = "User:" + name
		}
		for i, r := range resources {
			resources[i].Told = map[kafka.Operation]bool{}
			for _, operation := range r.Type.Operations()[1:] {
				resources[i].Told[operation] = slices.Contains(x.Operations(client, r.Type, r.Name), operation)
			}
		}
		return kafka.Standing{From: client.Host, Resources: resources}
	}
}

// wantLockout wants some words in a finding about a login, or no such finding, and a block only if they start with "error".
func wantLockout(t *testing.T, name string, findings kafka.Findings, want string) {
	t.Helper()
	about := slices.DeleteFunc(accessLines(findings), func(line string) bool { return !strings.Contains(line, " login ") })
	if findings.HasError() != strings.HasPrefix(want, "error") || want == "" && len(about) > 0 || !strings.Contains(strings.Join(about, "\n")+"\n", want) {
		t.Errorf("%s: want %q, got\n%s", name, want, strings.Join(accessLines(findings), "\n"))
	}
}

func TestTheConsolesOwnLogin(t *testing.T) {
	const admin, topics, locked = "ALLOW console * all cluster", "ALLOW console * all topic *", "error: lockout: the console's login User:console loses "
	for name, c := range map[string]struct {
		aclChange
		is, stated, want string
	}{
		"its right on the cluster":  {aclChange{removes: admin}, "console", "", locked + "alter and describe on the cluster; it needs that to read and change ACLs, or to undo this. Keep it allowed\n"},
		"narrowed to what it needs": {aclChange{adds: "ALLOW console * alter cluster", removes: admin}, "console", "", ""},
		"a DENY for everyone":       {aclChange{has: admin + ";" + topics, adds: "DENY * * describeconfigs topic t"}, "console", "", locked + "describeconfigs on topic t"},
		"a topic that no spec owns": {aclChange{has: admin + ";" + topics, adds: "DENY * * all topic u"}, "console", "", ""},
		"what it never had":         {aclChange{has: admin, adds: "DENY console * all topic t"}, "console", "", ""},
		"a guard against deletes": {
			aclChange{has: "ALLOW console * alter cluster;" + topics, adds: "DENY * * delete topic *"}, "console", "", "warning: the console's login User:console loses delete on topic t",
		},
		"a super user that the broker hides":     {aclChange{has: topics, removes: admin}, "root", "", ""},
		"one on an open cluster that has an ACL": {aclChange{has: "ALLOW a * read topic u", adds: "ALLOW a * read topic t", open: "unknown"}, "root", "", ""},
		"one on an open cluster that has none": {
			aclChange{adds: "ALLOW a * read topic t", open: "unknown"}, "root", "",
			"warning: the console's login User:console loses describe and describeconfigs on topic t, unless it is a super user; it needs that to plan the topics that specs own. Whether it is one is unknown",
		},
		"the same, with a silent broker":       {aclChange{adds: "ALLOW a * read topic t", open: "true"}, "", "", locked + "describe and describeconfigs on topic t"},
		"the same, with others stated":         {aclChange{adds: "ALLOW a * read topic t", open: "true"}, "console", "User:root", locked + "describe and describeconfigs on topic t"},
		"the same, through a DENY":             {aclChange{adds: "DENY * * write topic t", open: "true"}, "root", "", locked + "describe and describeconfigs on topic t"},
		"the same, and the cluster closes too": {aclChange{adds: "ALLOW a * read topic t; ALLOW a * alter cluster", open: "true"}, "root", "", locked + "describe and describeconfigs on topic t"},
		"the same, but its ALLOW goes":         {aclChange{adds: "ALLOW a * read topic t", removes: "ALLOW console * all topic t", open: "true"}, "root", "", locked + "describe and describeconfigs on topic t"},
		"shown to be none by a right it lacks": {aclChange{has: "ALLOW * * read topic u", adds: "ALLOW a * read topic t", open: "true"}, "console", "", locked + "describe and describeconfigs on topic t"},
		"shown to be one by the same":          {aclChange{has: "ALLOW * * read topic u", adds: "ALLOW a * read topic t", open: "true"}, "root", "", ""},
		"the same, stated":                     {aclChange{adds: "ALLOW a * read topic t", open: "unknown"}, "root", "User:console", ""},
		"stated wrongly":                       {aclChange{removes: admin}, "console", "User:console", locked + "alter"},
		"a silent broker":                      {aclChange{removes: admin}, "", "", locked + "alter"},
		"a silent broker, stated":              {aclChange{removes: admin}, "", "User:console", ""},
		"a DENY closes the cluster before the ALLOW is there": {
			aclChange{adds: "DENY a * alter cluster;" + admin, open: "true"}, "console", "", locked + "alter and describe on the cluster between two calls",
		},
		"its ALLOW goes before the last DENY": {aclChange{removes: "DENY a * alter cluster;" + admin, open: "true"}, "console", "", locked + "alter and describe on the cluster between two calls"},
		"two ALLOWs in one call":              {aclChange{adds: "ALLOW a * alter cluster;" + admin, open: "true"}, "console", "", ""},
		"narrowed to its own address":         {aclChange{adds: "ALLOW console 10.0.0.1 all cluster", removes: admin}, "console", "", "warning: the console's login User:console loses alter and describe on the cluster, unless brokers see it at 10.0.0.1;"},
		"narrowed to another":                 {aclChange{adds: "ALLOW console 10.0.0.2 all cluster", removes: admin}, "console", "", locked + "alter and describe on the cluster, from 10.0.0.1, its address"},
		"a DENY of another host":              {aclChange{has: admin, adds: "DENY * 192.0.2.7 all cluster"}, "console", "", "warning: the console's login User:console loses alter and describe on the cluster, if brokers see it at 192.0.2.7;"},
		"its only address, behind NAT":        {aclChange{removes: "ALLOW console 203.0.113.9 all cluster"}, "", "", locked + "alter"},
		"known by a mapped name":              {aclChange{removes: "ALLOW mapped * all cluster"}, "mapped", "", locked + "alter and describe on the cluster, if brokers know it as User:mapped"},
		"the same, where everyone may describe": {
			aclChange{has: "ALLOW * * describe cluster", removes: "ALLOW mapped * all cluster"}, "mapped", "", locked + "alter on the cluster, if brokers know it as User:mapped",
		},
		"another administrator goes": {aclChange{removes: "ALLOW other * all cluster"}, "root", "", ""},
	} {
		in, own := c.input(), consoleOnly(nil)
		if in.State.Authorizer.SuperUsers = (kafka.Setting[[]string]{}); c.stated != "" {
			in.State.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: []string{c.stated}, From: kafka.FromSettings}
		}
		if c.is != "" {
			own.Ask = seenAs(in, c.is)
		}
		wantLockout(t, name, impact.Access(in, own), c.want)
	}
}

func TestALockoutBetweenTwoCallsOfOnePhase(t *testing.T) {
	in, own := aclChange{adds: "ALLOW a * alter cluster; ALLOW console * all cluster", open: "true"}.input(), consoleOnly(nil)
	own.StepsPerCall = 1
	wantLockout(t, "split", impact.Access(in, own), "error: lockout: the console's login User:console loses alter and describe on the cluster between")
}

func TestATopicThatThePlanGivesUpIsNotNeeded(t *testing.T) {
	for _, action := range []plan.Action{plan.Delete, plan.Release} {
		in := aclChange{has: "ALLOW console * alter cluster", removes: "ALLOW console * all topic t"}.input()
		in.Steps = append(in.Steps, plan.Step{Action: action, Kind: plan.KindTopic, Name: "t"})
		wantLockout(t, string(action), impact.Access(in, consoleOnly(nil)), "")
	}
}

func TestAStreamsLogins(t *testing.T) {
	out := kafka.Stream{Name: "s", Source: "prod", SourceID: "here", Destination: "dr", DestinationID: "there", Pattern: `a\..*`, GroupID: "checkpoints", Groups: []string{"g"}}
	into := kafka.Stream{Name: "s", Source: "dr", SourceID: "there", Destination: "prod", DestinationID: "here", Topics: []string{"1"}, Prefix: "a.", GroupID: "checkpoints", Groups: []string{"g"}}
	narrowed := out
	narrowed.Pattern, narrowed.Topics = "", []string{"a.2"}
	const reader, writer = "error: lockout: the read login User:r loses ", "error: lockout: the write login User:w loses "
	for i, c := range []struct {
		stream  kafka.Stream
		removes string
		change  func(*impact.Input, *impact.Own)
		want    string
	}{
		{out, "ALLOW r * read topic a.+", nil, reader + "read and describe on topics a.1 and a.2; stream s needs that to read its source. Keep it allowed, or stop the stream first\n"},
		{out, "ALLOW r * read group checkpoints", nil, reader + "read and describe on group checkpoints; stream s needs that to keep its checkpoints"},
		{out, "ALLOW r * describe group g", nil, reader + "describe on group g; stream s needs that to carry offsets over"},
		{out, "ALLOW r * describeconfigs topic a.1", nil, ""},
		{out, "ALLOW r * read topic t", nil, ""},
		{out, "ALLOW w * write topic a.1", nil, ""},
		{into, "ALLOW w * write topic a.1", nil, writer + "write and describe on topic a.1; stream s needs that to write its copies"},
		{into, "ALLOW w * write topic " + kafka.LedgerTopic, nil, writer + "write and describe on topic " + kafka.LedgerTopic},
		{into, "ALLOW r * read topic a.1", nil, ""},
		{into, "ALLOW w * idempotentwrite cluster", nil, ""},
		{into, "ALLOW w * idempotentwrite cluster", func(in *impact.Input, _ *impact.Own) { in.State.Lacks.TopicIDs = true }, writer + "idempotentwrite on the cluster"},
		{out, "ALLOW r * read topic a.1", func(_ *impact.Input, own *impact.Own) { own.Stopped = map[string]bool{"s": true} }, "to read its source, once it is resumed"},
		{out, "ALLOW r * read topic a.1", func(in *impact.Input, _ *impact.Own) { in.CutOver = map[string]bool{"s": true} }, ""},
		{into, "ALLOW w * write topic a.1", func(in *impact.Input, _ *impact.Own) {
			in.Steps = append(in.Steps, plan.Step{Action: plan.Delete, Kind: plan.KindStream, Name: "s", Stream: &into})
		}, ""},
		{out, "ALLOW r * read topic a.1", func(in *impact.Input, _ *impact.Own) {
			in.Steps = append(in.Steps, plan.Step{Action: plan.Alter, Kind: plan.KindStream, Name: "s", Stream: &narrowed})
		}, ""},
	} {
		in := aclChange{removes: c.removes}.input()
		own := consoleOnly(seenAs(in, "root"))
		in.Streams = []kafka.Stream{c.stream}
		own.Logins = append(own.Logins, impact.Login{Cluster: "prod", Role: kafka.ReadLogin, Principal: "User:r"}, impact.Login{Cluster: "prod", Role: kafka.WriteLogin, Principal: "User:w"})
		if c.change != nil {
			c.change(&in, &own)
		}
		findings := impact.Access(in, own)
		wantLockout(t, fmt.Sprint(i, " ", c.removes), findings, c.want)
		for _, f := range findings.Of(kafka.Error) {
			if f.Streams != "s" || strings.Contains(f.Brief, "stream s") {
				t.Errorf("%d: the stream isn't hidden in %+v", i, f)
			}
		}
	}
}

func TestAStreamWithoutLoginsOfItsOwnNeedsTheConsoles(t *testing.T) {
	in := aclChange{has: "ALLOW console * alter cluster", removes: "ALLOW console * read group checkpoints"}.input()
	in.Streams = []kafka.Stream{{Name: "s", Source: "prod", SourceID: "here", Topics: []string{"t"}, GroupID: "checkpoints"}}
	wantLockout(t, "", impact.Access(in, consoleOnly(seenAs(in, "console"))), "error: lockout: the console's login User:console loses read and describe on group checkpoints; stream s")
}
