package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

func TestThePagesOfQuotas(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 0, fake.Properties()), named(t, "down", 0, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}))
	const list = "/clusters/prod/quotas"
	editor := s.signedIn(grants.Editor)
	editor.get(list).want(t, http.StatusOK, "No quotas")
	editor.get("/editor?template=quotas&cluster=prod").want(t, http.StatusOK, "producer-byte-rate")

	s.check(fake.Limit(t.Context(), "bob", kafka.ConsumerByteRate, 2048))
	change := s.propose("limits", "quotas: [{user: alice, producer-byte-rate: 1048576}, {default-user: true, request-percentage: 50}]")
	s.check(s.Changes.Apply(t.Context(), s.actors[grants.Editor], change.ID, nil))
	s.ended(change.ID)
	editor.get(list).want(t, http.StatusOK, "1 MiB/s", "no spec")
	if owned := editor.get(list).page().Find(`#quotas a[href="/specs/limits"]`).Length(); owned != 2 {
		t.Errorf("%d quotas link to their spec", owned)
	}
	if found := editor.get(list + "?q=User:bob").page().Find("#quotas tbody").Text(); !strings.Contains(found, "bob") || strings.Contains(found, "alice") {
		t.Errorf("the search finds %s", found)
	}
	editor.get("/clusters/prod/principal?name=User:alice").want(t, http.StatusOK, "1 MiB/s", "default user")
	if export := s.exported(t, grants.Viewer, "/clusters/prod/export?quotas=true"); export.Quotas != 1 || export.OwnedQuotas != 2 {
		t.Errorf("the export is %+v", export)
	}

	s.person("team", grants.Grant{Role: grants.Editor, Prefix: "user"})
	s.signedIn("team").get(list).want(t, http.StatusForbidden, "a grant with no prefix")
	s.signedIn("team").get("/clusters/prod/export?quotas=true").want(t, http.StatusForbidden)
	for err, words := range map[*kerr.Error]string{kerr.ClusterAuthorizationFailed: "may not list quotas", kerr.UnsupportedVersion: "no API for quotas"} {
		fault := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeClientQuotas}, Err: err, Count: -1})
		editor.get(list).want(t, http.StatusOK, words)
		if !s.propose("limits", "topics: []").Blocked || s.propose("other", "topics: [{name: a}]").Blocked {
			t.Errorf("after %v, the wrong specs are blocked", err)
		}
		fault.Remove()
	}

	editor.get("/clusters/down/quotas").want(t, http.StatusBadGateway, "The quotas can't be read", "refused the connection")
	editor.get("/clusters/none/quotas").want(t, http.StatusNotFound, "There is no cluster named")
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeClientQuotas}, Err: kerr.UnknownServerError, Count: -1})
	editor.get(list).want(t, http.StatusBadGateway, "The quotas can't be read")
	editor.get("/clusters/prod/principal?name=User:alice").want(t, http.StatusOK, "The quotas can't be read")
}
