package main

import (
	"fmt"
	"time"
)

// scalePage is a request of BenchmarkScale, with a text that its answer must have.
type scalePage struct {
	name, as, path, want string
}

const (
	noEntries = "No entry matches"
	prodPages = "/clusters/prod"
)

// pages begins with the baseline, which has nothing but the frame that all pages share.
func (e estate) pages() []scalePage {
	last, large := int(e)-1, fmt.Sprint("/changes/", e.largeOpen())
	daysAgo := func(days int) string { return time.Now().AddDate(0, 0, -days).Format(time.DateOnly) }
	return []scalePage{
		{"empty", "ops", "/account", "Password"},
		{"list/inbox", "ops", "/", "Topics for the next release"},
		{"list/inbox-of-a-team", "teammate", "/", "team-007"},
		{"list/specs", "ops", "/specs", "team-001"},
		{"list/revisions", "ops", "/specs/team-007/history", "More topics"},
		{"list/changes", "ops", "/changes", "Topics for the next release"},
		{"list/changes-search", "ops", "/changes?q=team-003", "team-003"},
		{"list/changes-of-a-team", "teammate", "/changes", "team-007"},
		{"list/overview", "ops", prodPages, "team-001"},
		{"list/brokers", "ops", prodPages + "/brokers", "127.0.0.1"},
		{"list/topics", "ops", prodPages + "/topics?page=100000", teamPrefix(last)},
		{"list/topics-search", "ops", prodPages + "/topics?q=refunds-5", "team-001.refunds-5"},
		{"list/topics-by-size", "ops", prodPages + "/topics?sort=-size", "Page 1 of"},
		{"list/topics-of-a-team", "teammate", prodPages + "/topics", "102 topics"},
		{"list/groups", "ops", prodPages + "/groups?sort=-lag", "reader-"},
		{"list/acls", "ops", prodPages + "/acls?page=100000", "User:team-"},
		{"list/acls-search", "ops", prodPages + "/acls?q=team-003-app-11", "User:team-003-app-11"},
		{"list/acls-of-a-team", "teammate", prodPages + "/acls", "User:team-007-app-"},
		{"list/principals", "ops", prodPages + "/principals", "User:team-000-app-1"},
		{"list/principal", "ops", prodPages + "/principal?name=User:team-003-app-11", teamTopic(3, 11)},
		{"list/hygiene", "ops", prodPages + "/hygiene", "Hygiene"},
		{"list/drift", "ops", prodPages + "/drift", teamTopic(1, 0)},
		{"list/unmanaged", "ops", prodPages + "/unmanaged", "team-001.stray-1"},
		{"list/timeline", "ops", prodPages + "/history?kind=topic&name=" + teamTopic(3, 11), "retention.ms"},
		{"list/search-box", "ops", "/search/suggestions?q=003.refunds", "team-003.refunds"},
		{"list/api-topics", "ops", "/api/v1" + prodPages + "/topics?q=refunds-5", "team-001.refunds-5"},
		{"list/api-specs", "ops", "/api/v1/specs", "team-001"},
		{"list/api-changes", "ops", "/api/v1/changes", "team-001"},

		{"audit/newest", "ops", "/audit", "Older"},
		{"audit/common-word", "ops", "/audit?q=retention", teamPrefix(last)},
		{"audit/name", "ops", "/audit?q=" + teamTopic(3, 11), "retention.ms"},
		{"audit/words", "ops", "/audit?q=team-003+refused+clicks", "this takes the right"},
		{"audit/absent-word", "ops", "/audit?q=team-003.unheard-of", noEntries},
		{"audit/words-never-together", "ops", "/audit?q=signed+retention", noEntries},
		{"audit/short-word", "ops", "/audit?q=zq", noEntries},
		{"audit/person", "ops", "/audit?actor=editor-03", teamPrefix(last)},
		{"audit/object", "ops", "/audit?cluster=prod&object=" + teamTopic(3, 11), "retention.ms"},
		{"audit/change", "ops", "/audit?cluster=prod&change=4", "team-003"},
		{"audit/subject", "ops", "/audit?action=quota", noEntries},
		{"audit/person-and-action", "ops", "/audit?actor=editor-03&action=acl.create&cluster=prod", "acl.create"},
		{"audit/first-year", "ops", "/audit?from=" + daysAgo(estateDays) + "&to=" + daysAgo(estateDays-365), "editor-"},
		{"audit/word-in-an-old-month", "ops", "/audit?q=retention&from=" + daysAgo(900) + "&to=" + daysAgo(870), "editor-"},
		{"audit/of-a-team", "teammate", "/audit", "team-007."},
		{"audit/word-of-a-team", "teammate", "/audit?q=retention", "team-007."},
		{"audit/of-a-newcomer", "newcomer", "/audit", "session.login"},

		{"review/first-page", "ops", large, "This is page 1 of"},
		{"review/last-page", "ops", large + "?page=100000", "User:"},
		{"review/filtered", "ops", large + "?q=refunds-12", "A filter is on"},
		{"review/applied", "ops", fmt.Sprint("/changes/", e.largeApplied(), "?steps=100000&page=3"), "This is page 3 of"},
	}
}
