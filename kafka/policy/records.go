package policy

import "kastellan/kafka"

// Guarding is a rule that guards a topic's records, by protecting them or by asking for approvals to lose any.
// One whose breach is an error comes first. It is nil if there is none.
func (s Set) Guarding(topic string) (guard *Rule) {
	for i := range s {
		if rule := &s[i]; (rule.Protected || rule.Approvals > 0) && rule.covers(topic) && (guard == nil || rule.Binds()) {
			guard = rule
		}
	}
	return guard
}

// Binds reports whether a rule that guards records does more than warn.
func (r *Rule) Binds() bool {
	return r.Approvals > 0 || r.Severity == kafka.Error
}
