package groups_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
	"kastellan/kafka"
	"kastellan/kafka/grants"
)

func (w *world) listed(actor service.Actor, q groups.Query) string {
	var rows []string
	for _, group := range must(w.List(w.Ctx, actor, "prod", q)).Groups {
		rows = append(rows, fmt.Sprint(group.Name, " ", group.Lag.Records))
	}
	return strings.Join(rows, ", ")
}

func TestAListIsSearchedSortedAndCutToGrants(t *testing.T) {
	w := newWorld(t)
	w.NoError(errors.Join(w.prod.Commit(w.Ctx, "bank.audit", orders, 1), w.prod.Commit(w.Ctx, "shop.mail", orders, 5)))
	w.join(orders, ledger)
	shop := w.Holder("shop", grants.Grant{Role: grants.Viewer, Prefix: "shop."})
	for _, c := range []struct {
		actor service.Actor
		groups.Query
		want string
	}{
		{w.admin, groups.Query{}, "bank.audit 9, shop.billing 8, shop.mail 5"},
		{w.admin, groups.Query{Sort: "lag"}, "shop.mail 5, shop.billing 8, bank.audit 9"},
		{w.admin, groups.Query{Sort: "-members"}, "shop.billing 8, bank.audit 9, shop.mail 5"},
		{w.admin, groups.Query{Text: "LEDG"}, "shop.billing 8"},
		{w.admin, groups.Query{State: "empty"}, "bank.audit 9, shop.mail 5"},
		{shop, groups.Query{Sort: "-lag"}, "shop.mail 5, shop.billing 4"},
		{shop, groups.Query{Text: "bank"}, ""},
		{shop, groups.Query{Topic: ledger}, ""},
		// The snapshot is shared, so nothing above may have changed it.
		{w.admin, groups.Query{}, "bank.audit 9, shop.billing 8, shop.mail 5"},
	} {
		if got := w.listed(c.actor, c.Query); got != c.want {
			t.Errorf("%s with %+v gets %s, want %s", c.actor.Name, c.Query, got, c.want)
		}
	}
	w.Refused(errOf(w.List(w.Ctx, shop, "prod", groups.Query{Sort: "size"})), service.Invalid, "must be name")
	if readers := must(w.Reading(w.Ctx, w.admin, "prod", ledger)).Groups; len(readers) != 1 || readers[0].Lag.Records != 4 || readers[0].Members != 1 {
		t.Errorf("the ledger's readers are %+v", readers)
	}
	if known := w.Known(shop, "prod"); len(known) != 2 || !known[0].Lag.Hidden || known[1].Lag.Partial() {
		t.Errorf("the team knows of %+v", known)
	}
	detail := must(w.Get(w.Ctx, shop, "prod", billing))
	if text := fmt.Sprintf("%+v %+v", detail, detail.Positions[0].Owner); strings.Contains(text, "bank") || !detail.Lag.Hidden || detail.Lag.Records != 4 {
		t.Errorf("the team sees %s", text)
	}
	hidden, absent := errOf(w.Get(w.Ctx, shop, "prod", "bank.audit")), errOf(w.Get(w.Ctx, shop, "prod", "shop.audit"))
	w.Refused(hidden, service.NotFound, strings.Replace(absent.Error(), "shop.", "bank.", 1))
}

func TestWhatABrokerDoesNotTellIsNeverLeftOutSilently(t *testing.T) {
	w := newWorld(t)
	w.join(orders)
	under := func(key kmsg.Key, fault kfake.Fault) (groups.Listing, kafka.GroupSummary) {
		defer w.fail(key, fault).Remove()
		// A new service has no snapshot, and so needn't rest between two reads.
		w.restart()
		listing := must(w.List(w.Ctx, w.admin, "prod", groups.Query{}))
		return listing, append(listing.Groups, kafka.GroupSummary{})[0]
	}
	coordinator := w.prod.CoordinatorFor(billing)
	listing, _ := under(kmsg.ListGroups, kfake.Fault{Nodes: []int32{coordinator}, TopLevel: true, Err: kerr.CoordinatorLoadInProgress})
	w.Contains(fmt.Sprint(listing.Gaps), fmt.Sprintf("broker %d didn't list its groups", coordinator), "COORDINATOR_LOAD_IN_PROGRESS")
	if _, group := under(kmsg.DescribeGroups, kfake.Fault{}); group.NoMembers == "" || group.State != "Stable" || group.Lag.Records != 8 {
		t.Errorf("without its members, the group is %+v", group)
	}
	if _, group := under(kmsg.OffsetFetch, kfake.Fault{}); group.NoOffsets == "" || group.Lag.Known() || group.Members != 1 {
		t.Errorf("without its offsets, the group is %+v", group)
	}
	if _, group := under(kmsg.ListOffsets, kfake.Fault{Topic: orders}); group.Lag != (kafka.GroupLag{Records: 4, Counted: 1, Unknown: 1}) {
		t.Errorf("without one end, the group is %+v", group)
	}
	w.fail(kmsg.ListGroups, kfake.Fault{TopLevel: true})
	w.NoError(w.Refresh(w.Ctx, w.admin, "prod"))
	w.Contains(must(w.List(w.Ctx, w.admin, "prod", groups.Query{})).Problem, "no broker listed its groups")
	w.restart()
	w.Refused(errOf(w.List(w.Ctx, w.admin, "prod", groups.Query{})), service.Unavailable, "no broker listed")
}

func TestACommitOutsideTheLogIsFlagged(t *testing.T) {
	w := newWorld(t)
	w.NoError(errors.Join(w.prod.DeleteRecords(ledger, 0, 9), w.prod.Commit(w.Ctx, billing, orders, 11)))
	detail := must(w.Get(w.Ctx, w.admin, "prod", billing))
	if detail.Lag != (kafka.GroupLag{Records: 4, Counted: 1, Unknown: 1, OutOfRange: 2}) || detail.Positions[0].Missed() != 3 || !detail.Positions[1].Ahead() {
		t.Errorf("the group is %+v", detail)
	}
	// Records that are gone aren't skipped, and those that never came aren't read again.
	if skipped, repeated := w.get(w.reset(billing, toEarliest)).Plan.Offsets.Shifts(); skipped != 0 || repeated != 10 {
		t.Errorf("a reset to the start skips %d, and repeats %d", skipped, repeated)
	}
}
