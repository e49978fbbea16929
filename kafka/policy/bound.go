package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// Bound is what a rule asks of a topic's partitions, its replication factor or one config. Its values come from Limit and Choice.
type Bound struct {
	Field string `json:"field"`
	Min   string `json:"min,omitempty"`
	Max   string `json:"max,omitempty"`
	// Allowed are whole values, or the items that a list may have.
	Allowed []string `json:"allowed,omitempty"`
	// Required asks for a value on the topic itself, and not the broker's.
	Required bool `json:"required,omitempty"`
}

// Limit reads a minimum or a maximum of a field, and gives it as Kafka writes it.
func Limit(field, text string) (string, error) {
	text = strings.TrimSpace(text)
	switch kind := typeOf(field); kind {
	case kafka.ConfigInt, kafka.ConfigLong:
		return parseWhole(field, text)
	case kafka.ConfigDouble, kafka.ConfigUnknown:
		if amount := number(field, text); amount != nil && !amount.IsInf() {
			return text, nil
		} else if kind == kafka.ConfigUnknown {
			return parseWhole(field, text)
		}
		return "", errors.New("must be a number, such as 0.5")
	default:
		return "", fmt.Errorf("%s is no number; list its values under allowed", field)
	}
}

// Choice reads one allowed value of a field.
func Choice(field, text string) (string, error) {
	text = strings.TrimSpace(text)
	switch kind, choices := typeOf(field), kafka.ConfigChoices(field); {
	case kind == kafka.ConfigInt, kind == kafka.ConfigLong, kind == kafka.ConfigDouble:
		return Limit(field, text)
	case kind == kafka.ConfigBool && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false"):
		return "", errors.New("must be true or false")
	case kind == kafka.ConfigBool:
		return strings.ToLower(text), nil
	case kind == kafka.ConfigList && strings.Contains(text, ","):
		return "", errors.New("must be one item; list those that a topic may have, alone or together")
	case choices != nil && !slices.Contains(choices, text):
		return "", errors.New("Kafka has no such value; " + usertext.Suggest(text, choices))
	}
	return text, nil
}

// Check says why no topic could keep to the bound, or why it asks nothing.
func (b Bound) Check() error {
	switch ranged := b.Min != "" || b.Max != ""; {
	case ranged && b.Allowed != nil:
		return fmt.Errorf("%s takes either min and max, or allowed", b.Field)
	case !ranged && b.Allowed == nil && !b.Required:
		return fmt.Errorf("%s asks for nothing; give it min, max, allowed or required: true", b.Field)
	case b.Min != "" && b.above(b.Min):
		return fmt.Errorf("the min of %s, %s, is above its max, %s", b.Field, inWords(b.Field, b.Min), inWords(b.Field, b.Max))
	}
	return nil
}

func (b Bound) limitsValue() bool {
	return b.Min != "" || b.Max != "" || b.Allowed != nil
}

// less is false for what is no number.
func less(field, a, b string) bool {
	x, y := number(field, a), number(field, b)
	return x != nil && y != nil && x.Cmp(y) < 0
}

func same(field, a, b string) bool {
	x, y := number(field, a), number(field, b)
	return plan.SameValue(field, a, b) || isRetention(field) && x != nil && y != nil && x.Cmp(y) == 0
}

func (b Bound) below(value string) bool { return less(b.Field, value, b.Min) }
func (b Bound) above(value string) bool { return less(b.Field, b.Max, value) }

func items(list string) []string {
	return strings.Split(strings.ReplaceAll(list, " ", ""), ",")
}

// strays are the parts of a value that aren't allowed. An empty list is one, since an empty cleanup.policy keeps all for ever.
func (b Bound) strays(value string) []string {
	parts := []string{value}
	if typeOf(b.Field) == kafka.ConfigList {
		parts = items(value)
	}
	return slices.DeleteFunc(parts, func(part string) bool {
		return slices.ContainsFunc(b.Allowed, func(allowed string) bool { return same(b.Field, part, allowed) })
	})
}

func (b Bound) allows(value string) bool {
	if b.Allowed != nil {
		return len(b.strays(value)) == 0
	}
	return number(b.Field, value) != nil && !b.below(value) && !b.above(value)
}

// noWorse reports whether a value that isn't allowed is wrong only as the one before was, and no further out.
func (b Bound) noWorse(before, after string) bool {
	switch {
	case same(b.Field, before, after):
		return true
	case b.Allowed != nil:
		had := b.strays(before)
		return !slices.ContainsFunc(b.strays(after), func(part string) bool { return !slices.Contains(had, part) })
	case b.below(after):
		return less(b.Field, before, after)
	}
	return b.above(after) && less(b.Field, after, before)
}

// wants completes "must be".
func (b Bound) wants() string {
	least, most := inWords(b.Field, b.Min), inWords(b.Field, b.Max)
	switch {
	case b.Allowed != nil:
		words := make([]string, len(b.Allowed))
		for i, value := range b.Allowed {
			words[i] = inWords(b.Field, value)
		}
		if typeOf(b.Field) == kafka.ConfigList && len(words) > 1 {
			return "one or more of " + usertext.Join(words)
		}
		return strings.Join(words, " or ")
	case b.Min == b.Max, b.Min == strconv.Itoa(-1) && isRetention(b.Field):
		return least
	case b.Max == "":
		return "at least " + least
	case b.Min == "":
		return "at most " + most
	}
	return "from " + least + " to " + most
}
