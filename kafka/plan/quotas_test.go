package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/plan"
)

func ownsQuota(owner string, fields ...string) []plan.Claim {
	claims := owns(owner, fields...)
	for i := range claims {
		claims[i].Object = plan.Object{Kind: plan.KindQuota, Key: "user=a"}
	}
	return claims
}

func TestPlanningQuotas(t *testing.T) {
	const in, out = "producer-byte-rate", "consumer-byte-rate"
	const one, both = "{user: a, " + in + ": 1}", "{user: a, " + in + ": 1, " + out + ": 2}"
	mine, mineBoth, theirs := ownsQuota("mine", in, "1"), ownsQuota("mine", in, "1", out, "2"), ownsQuota("theirs", in, "1")
	for name, c := range map[string]struct {
		live, spec string
		claims     []plan.Claim
		release    bool
		// owned is what the spec owns of user a afterwards.
		steps, owned, finding string
	}{
		"create":                  {spec: one, steps: "create the quota of user a, " + in + " not set > 1", owned: "* " + in},
		"adopt by value":          {live: both, spec: "{user: a, producer_byte_rate: 1e0}", steps: "adopt the quota of user a", owned: "* " + in},
		"same":                    {live: both, spec: one, claims: mine, owned: "* " + in},
		"alter only what differs": {live: both, spec: "{user: a, " + in + ": 1, " + out + ": 3}", steps: "alter the quota of user a, " + out + " 2 > 3", owned: "* " + out + " " + in},
		"drop a key":              {live: both, spec: one, claims: mineBoth, steps: "alter the quota of user a, " + out + " 2 > not set", owned: "* " + in},
		"release a key":           {live: both, spec: one, claims: mineBoth, release: true, steps: "release the quota of user a", owned: "* " + in},
		"drop the entry":          {live: one, claims: mine, steps: "delete the quota of user a, " + in + " 1 > not set"},
		"drop beside another's":   {live: both, claims: mine, steps: "alter the quota of user a, " + in + " 1 > not set"},
		"release the entry":       {live: one, claims: mine, release: true, steps: "release the quota of user a"},
		"drop what is gone":       {claims: mine, steps: "release the quota of user a"},
		"drop what is shared":     {live: one, claims: slices.Concat(mine, theirs), steps: "release the quota of user a"},
		"agree with the owner":    {live: one, spec: one, claims: theirs, steps: "adopt the quota of user a", owned: "* " + in},
		"differ from the owner":   {live: one, spec: "{user: a, " + in + ": 2}", claims: theirs, finding: "error spec theirs owns it with the value 1"},
		"disable":                 {live: both, spec: "{user: a, disabled: true}", claims: mine, steps: "delete the quota of user a, " + in + " 1 > not set, " + out + " 2 > not set"},
		"disable what isn't":      {spec: "{user: a, disabled: true}"},
		"disable another's":       {live: one, spec: "{user: a, disabled: true}", claims: theirs, finding: "error spec theirs owns it"},
		"set before removing": {
			live: one, spec: "{user: z, " + in + ": 1}", claims: mine,
			steps: "create the quota of user z, " + in + " not set > 1; delete the quota of user a, " + in + " 1 > not set",
		},
		"fall back": {
			live: one + ", {default-user: true, " + in + ": 9}", claims: mine,
			steps: "delete the quota of user a, " + in + " 1 > not set", finding: "note falls back to the 9 of default user",
		},
		"a default": {
			live: "{client-id: <default>, " + in + ": 1}", spec: "{default-client-id: true, " + in + ": 1}",
			steps: "create the quota of default client-id, " + in + " not set > 1", finding: "warning throttles every client",
		},
		"the console's client id": {
			spec: "{client-id: kastellan, " + in + ": 1}", steps: "create the quota of client-id kastellan, " + in + " not set > 1", finding: "warning the login of this console",
		},
		"a stream's login": {
			spec: "{user: mirror, " + in + ": 1}", steps: "create the quota of user mirror, " + in + " not set > 1", finding: "warning the login of mirror streams",
		},
		"another client id of the console's user": {
			spec: "{user: console, client-id: x, " + in + ": 1}", steps: "create the quota of user console, client-id x, " + in + " not set > 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			state := &kafka.State{QuotaAccess: kafka.QuotasListed, Quotas: kafka.Quotas{}}
			for _, quota := range desire(t, "quotas: ["+c.live+"]").Quotas {
				state.Quotas[quota.QuotaEntity] = quota.Values
			}
			p := plan.Make(plan.Input{
				Spec: "mine", Desired: desire(t, "quotas: ["+c.spec+"]"), Claims: c.claims, State: state, Options: plan.Options{Release: c.release},
				Logins: []kafka.OwnLogin{{Principal: "User:console", ClientID: "kastellan"}, {Role: kafka.ReadLogin, Principal: "User:mirror", ClientID: "copy"}},
			})
			if diff := cmp.Diff(c.steps, strings.Join(steps(p), "; ")); diff != "" {
				t.Error(diff)
			}
			if got := ownedAfter(c.claims, p); got != c.owned {
				t.Errorf("the spec then owns %q, want %q", got, c.owned)
			}
			severity, part, _ := strings.Cut(c.finding, " ")
			if len(p.Findings) != min(1, len(c.finding)) || c.finding != "" && (string(p.Findings[0].Severity) != severity || !strings.Contains(p.Findings[0].Message, part)) {
				t.Errorf("got %v, want %q", p.Findings, c.finding)
			}
			for _, step := range p.Steps {
				if step.Needs() != "" || step.Writes() && step.EffectIn(state) != plan.Missing || step.EffectIn(&kafka.State{QuotaAccess: kafka.QuotasDenied}) != plan.Hidden {
					t.Errorf("%s needs %q, and its effect is %v", step, step.Needs(), step.EffectIn(state))
				}
			}
			if counts := p.Diff().Counts(); len(p.Diff().Quotas)-counts[plan.Unchanged] != len(p.Steps) {
				t.Errorf("the diff counts %v", counts)
			}
		})
	}
}

// ownedAfter has * for the entity itself.
func ownedAfter(claims []plan.Claim, p *plan.Plan) string {
	var fields []string
	for _, claim := range claims {
		if claim.Spec == "mine" {
			fields = append(fields, claim.Field)
		}
	}
	for _, step := range p.Steps {
		if transfer := step.Transfer(); transfer.Key == "user=a" {
			fields = slices.DeleteFunc(fields, func(field string) bool { return transfer.DropAll || slices.Contains(transfer.Drop, field) })
			for field := range transfer.Take {
				fields = append(fields, field)
			}
		}
	}
	if len(fields) == 0 {
		return ""
	}
	slices.Sort(fields)
	return "*" + strings.Join(slices.Compact(fields), " ")
}
