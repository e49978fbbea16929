package kafka

import (
	"strconv"
	"strings"
)

// Mentions are the groups that a finding's message counts. They are kept apart from it, so that it can be shown to anyone.
type Mentions struct {
	Groups []Mention `json:"groups"`
	// More is how many aren't listed.
	More int `json:"more,omitempty"`
}

// Mention is a group, and what is said of it.
type Mention struct {
	Name  string `json:"name"`
	Words string `json:"words"`
}

// Naming is the finding for a reader: its message ends with the groups that they may know of, and counts the others.
func (f Finding) Naming(covered func(group string) bool) Finding {
	if f.Mentions == nil {
		return f
	}
	var parts []string
	for _, group := range f.Mentions.Groups {
		if covered(group.Name) {
			parts = append(parts, Visible(group.Name)+" ("+group.Words+")")
		}
	}
	if hidden := len(f.Mentions.Groups) - len(parts); hidden > 0 {
		parts = append(parts, strconv.Itoa(hidden)+" outside your grants")
	}
	if f.Mentions.More > 0 {
		parts = append(parts, strconv.Itoa(f.Mentions.More)+" more")
	}
	f.Message, f.Mentions = f.Message+": "+strings.Join(parts, ", "), nil
	return f
}
