package spec

import (
	"errors"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// MaxGroups bounds the calls that a stream makes every few seconds, and MaxLabels what every page of it shows.
const (
	MaxGroups = 200
	MaxLabels = 100
)

// checkGroupName lets spaces at an end pass, since a group that exists can have them.
func checkGroupName(name string) error {
	return checkPrintable(strings.Trim(name, " "))
}

func (p *parser) groupID(f field) string {
	name := p.checked(f, "a group id", checkGroupName)
	if strings.TrimSpace(name) != name {
		p.warnf(f.value, "group %s has a space at an end, which is kept: to Kafka it is another group than the one without", kafka.Visible(name))
	}
	return name
}

func (p *parser) carriedGroups(f field) []string {
	items, _ := p.list(f)
	if len(items) > MaxGroups {
		p.errorf(f.key, "a stream carries at most %d groups", MaxGroups)
		return nil
	}
	var groups []string
	for _, item := range items {
		switch name := p.groupID(field{name: f.name, key: f.key, value: item}); {
		case name == "":
		case slices.Contains(groups, name):
			p.warnf(item, "group %s is listed twice, and is carried once", kafka.Visible(name))
		case strings.ContainsAny(name, "*,"):
			p.warnf(item, "%s is taken as the name of one group; groups takes no pattern, and a list goes in brackets, as in [a, b]", usertext.Quote(name))
			fallthrough
		default:
			groups = append(groups, name)
		}
	}
	slices.Sort(groups)
	return groups
}

func (p *parser) labels(f field) map[string]string {
	if f.blank() {
		return nil
	}
	pairs, _ := p.pairs(f.value, "labels", keys{}, onlyOnce)
	if len(pairs) > MaxLabels {
		p.errorf(f.key, "a stream has at most %d labels", MaxLabels)
		return nil
	}
	var labels map[string]string
	for _, pair := range pairs {
		if err := CheckLabelName(pair.name); err != nil {
			p.errorf(pair.key, "%s can't be a label's name: %v", usertext.Quote(pair.name), err)
		} else if text, ok := p.text(pair); ok {
			if labels == nil {
				labels = map[string]string{}
			}
			labels[pair.name] = text
		}
	}
	return labels
}

// CheckLabelName says why a text can't name a label.
func CheckLabelName(name string) error {
	if len(name) > 200 {
		return errors.New("it is longer than 200 bytes")
	}
	return checkPrintable(name)
}
