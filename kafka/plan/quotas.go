package plan

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// SameQuota has the keys of a quota that stay as they are, also if it has a step.
type SameQuota struct {
	Entity kafka.QuotaEntity `json:"entity"`
	Fields []Field           `json:"fields,omitempty"`
}

// quotaPlanner plans one entity.
type quotaPlanner struct {
	*planner
	want   spec.Quota
	object Object
	live   kafka.QuotaValues
	// dropped is set for an entity that the spec owns and no longer declares.
	dropped bool
}

func (p *planner) planQuotas() {
	all := map[string]*quotaPlanner{}
	add := func(want spec.Quota, dropped bool) {
		all[want.String()] = &quotaPlanner{p, want, Object{KindQuota, want.Key()}, p.State.Quotas[want.QuotaEntity], dropped}
	}
	for object := range p.owners.mine {
		if object.Kind != KindQuota {
			continue
		}
		if entity, err := kafka.ParseQuotaKey(object.Key); err != nil {
			p.find(kafka.Error, kafka.Position{}, "the ownership table is damaged: %v", err)
		} else {
			add(spec.Quota{Quota: kafka.Quota{QuotaEntity: entity}}, true)
		}
	}
	for _, want := range p.Desired.Quotas {
		add(want, false)
	}
	if len(all) == 0 {
		return
	}
	if p.State.QuotaAccess != kafka.QuotasListed {
		p.refuseQuotas()
		return
	}
	first := len(p.plan.Steps)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if q := all[name]; q.want.Disabled {
			q.planDisabled()
		} else if q.agreesWithOwners() {
			q.update()
		}
	}
	p.checkQuotas(p.plan.Steps[first:], func(step Step) kafka.Position { return all[step.Name].want.Position })
}

// refuseQuotas keeps a list that can't be read from looking like an empty one.
func (p *planner) refuseQuotas() {
	var at kafka.Position
	if len(p.Desired.Quotas) > 0 {
		at = p.Desired.Quotas[0].Position
	}
	switch p.State.QuotaAccess {
	case kafka.QuotasUnsupported:
		p.find(kafka.Error, at, "the cluster has no API for quotas, which came with Kafka 2.6; limit the quotas to other clusters")
	case kafka.QuotasDenied:
		p.find(kafka.Error, at, "the login %s is not authorized to list quotas; it needs describeconfigs on the cluster, and alterconfigs to change them", p.State.Principal)
	default:
		p.find(kafka.Error, at, "the cluster's quotas were not read")
	}
}

func (q *quotaPlanner) step(action Action) Step {
	return Step{Action: action, Kind: KindQuota, Name: q.want.String(), Quota: &q.want.QuotaEntity, Disowns: q.dropped || q.want.Disabled}
}

func quotaValue(values kafka.QuotaValues, key kafka.QuotaKey) *Value {
	if value, set := values[key]; set {
		return &Value{Text: kafka.QuotaText(value)}
	}
	return nil
}

func (q *quotaPlanner) agreesWithOwners() bool {
	agrees := true
	for _, claim := range q.owners.others[q.object] {
		if value := quotaValue(q.want.Values, kafka.QuotaKey(claim.Field)); value != nil && value.Text != claim.Value {
			agrees = false
			q.find(kafka.Error, q.want.Position, "%s of %s is %s here, but spec %s owns it with the value %s; remove it from one of the two specs, and apply that first",
				claim.Field, q.want.QuotaEntity, value, claim.Spec, claim.Value).Owner = claim.Spec
		}
	}
	return agrees
}

func (q *quotaPlanner) planDisabled() {
	switch claim, shared := q.owners.other(q.object, ""); {
	case shared:
		q.find(kafka.Error, q.want.Position, "the quota of %s is disabled here, but spec %s owns it; remove it there first", q.want.QuotaEntity, claim.Spec).Owner = claim.Spec
	case len(q.live) > 0:
		step := q.step(Delete)
		for _, key := range q.live.Keys() {
			step.Fields = append(step.Fields, Field{Name: string(key), Before: quotaValue(q.live, key)})
		}
		q.add(step)
	case q.owners.isMine(q.object):
		q.add(q.step(Release))
	}
}

// update compares the keys that the spec names or owns. Adopting and releasing ride on the write, if there is one.
func (q *quotaPlanner) update() {
	step, mine := q.step(Alter), q.owners.mine[q.object]
	step.Owns = map[string]string{}
	var same []Field
	for _, key := range q.want.Values.Keys() {
		field := Field{Name: string(key), Before: quotaValue(q.live, key), After: quotaValue(q.want.Values, key)}
		differs := !sameLimit(field.Before, field.After)
		if differs {
			step.Fields = append(step.Fields, field)
		} else {
			same = append(same, field)
		}
		if differs || mine[field.Name] != field.After.Text {
			step.Owns[field.Name] = field.After.Text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(mine)) {
		if _, named := q.want.Values[kafka.QuotaKey(name)]; named {
			continue
		}
		step.Releases = append(step.Releases, name)
		if live := quotaValue(q.live, kafka.QuotaKey(name)); live != nil && q.removes(name) {
			step.Fields = append(step.Fields, Field{Name: name, Before: live})
		} else if live != nil {
			same = append(same, Field{Name: name, Before: live, After: live})
		}
	}
	if len(same) > 0 {
		q.plan.Same.Quotas = append(q.plan.Same.Quotas, SameQuota{q.want.QuotaEntity, same})
	}
	if step.Action = q.actionOf(step); step.Action != "" {
		q.add(step)
	}
}

// removes reports whether a dropped key goes from the cluster, rather than being released.
func (q *quotaPlanner) removes(name string) bool {
	if _, shared := q.owners.other(q.object, name); shared {
		return false
	}
	q.plan.Offers.Release = true
	return !q.Options.Release
}

// actionOf is empty if there is nothing to do.
func (q *quotaPlanner) actionOf(step Step) Action {
	switch writes := len(step.Fields) > 0; {
	case writes && len(q.live) == 0:
		return Create
	case writes && q.dropped && len(step.Fields) == len(q.live):
		return Delete
	case writes:
		return Alter
	case len(step.Owns) > 0:
		return Adopt
	case q.dropped || len(step.Releases) > 0:
		return Release
	}
	return ""
}

// sameLimit can go by the text, which kafka.QuotaText made from the value.
func sameLimit(a, b *Value) bool {
	return a == nil && b == nil || a != nil && b != nil && a.Text == b.Text
}
