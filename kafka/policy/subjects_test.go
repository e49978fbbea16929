package policy_test

import (
	"strings"
	"testing"

	"kastellan/kafka/plan"
	"kastellan/kafka/policy"
)

func TestDeletingASubjectTakesTheApprovalsOfALoss(t *testing.T) {
	rules := policy.Set{{Name: "careful", Approvals: 2}}
	for action, want := range map[plan.Action]int{plan.Delete: 2, plan.Register: 0, plan.Release: 0} {
		demand := rules.Demand(policy.Losses([]plan.Step{{Action: action, Kind: plan.KindSchema, Name: "a-value"}}, nil, policy.Defaults{}))
		if demand.Approvals != want || want > 0 && !strings.Contains(demand.Why, "deletes subject a-value") {
			t.Errorf("%s: got %+v", action, demand)
		}
	}
}
