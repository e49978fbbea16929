package plan

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// checkQuotas warns of what a step does beyond the clients that its author had in mind.
func (p *planner) checkQuotas(steps []Step, at func(Step) kafka.Position) {
	after := p.quotasAfter(steps)
	for _, step := range steps {
		set, removed := step.Limits()
		if len(set) > 0 {
			p.warnOfReach(*step.Quota, at(step))
		}
		for _, key := range removed {
			if next, limited := fallback(after, *step.Quota, key); limited {
				p.find(kafka.Note, at(step), "%s loses its own %s, and falls back to the %s of %s", step.Name, key, kafka.QuotaText(next.Value), next.From)
			}
		}
	}
}

func (p *planner) quotasAfter(steps []Step) kafka.Quotas {
	after := kafka.Quotas{}
	maps.Copy(after, p.State.Quotas)
	for _, step := range steps {
		set, removed := step.Limits()
		values := kafka.QuotaValues{}
		maps.Copy(values, after[*step.Quota])
		maps.Copy(values, set)
		maps.DeleteFunc(values, func(key kafka.QuotaKey, _ float64) bool { return slices.Contains(removed, key) })
		after[*step.Quota] = values
	}
	return after
}

// fallback is the limit of an entity's clients once it has none itself, where no closer entry names them.
func fallback(quotas kafka.Quotas, entity kafka.QuotaEntity, key kafka.QuotaKey) (kafka.Limit, bool) {
	if entity.IP.IsSet() {
		everyAddress := kafka.QuotaEntity{IP: kafka.Unlisted}
		value, limited := quotas[everyAddress][key]
		return kafka.Limit{Value: value, From: everyAddress}, limited
	}
	orUnlisted := func(name kafka.QuotaName) kafka.QuotaName {
		if name.IsSet() {
			return name
		}
		return kafka.Unlisted
	}
	limit, limited := quotas.LimitsOf(orUnlisted(entity.User), orUnlisted(entity.ClientID))[key]
	return limit, limited
}

func (p *planner) warnOfReach(entity kafka.QuotaEntity, at kafka.Position) {
	if !slices.ContainsFunc(entity.Parts(), func(part kafka.QuotaPart) bool { return !part.Default }) {
		p.find(kafka.Warning, at, "the quota of %s throttles every client that has no closer one: super users, this console and its mirror streams too", entity)
		return
	}
	fits := func(part kafka.QuotaName, name string) bool { return part.Name == "" || part.Name == name }
	var throttled []string
	for _, login := range p.Logins {
		of := "this console"
		if login.Role != "" {
			of = "mirror streams"
		}
		if !entity.IP.IsSet() && fits(entity.User, kafka.QuotaUserOf(login.Principal).Name) && fits(entity.ClientID, login.ClientID) && !slices.Contains(throttled, of) {
			throttled = append(throttled, of)
		}
	}
	if len(throttled) > 0 {
		p.find(kafka.Warning, at, "the quota of %s is on the login of %s, which it can slow down or stall", entity, usertext.Join(throttled))
	}
}
