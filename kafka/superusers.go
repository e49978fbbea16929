package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// TrimAsJava takes off what Java's String.trim does, which Kafka applies to its settings.
func TrimAsJava(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

// SplitSuperUsers reads a value of super.users as Kafka does. The list is sorted.
func SplitSuperUsers(value string) []string {
	var users []string
	for user := range strings.SplitSeq(value, ";") {
		if user = TrimAsJava(user); user != "" {
			users = append(users, user)
		}
	}
	slices.Sort(users)
	return slices.Compact(users)
}

var (
	superUserType  = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	secondUser     = regexp.MustCompile(`[,\s]User:`)
	superUsersName = regexp.MustCompile(`^\s*super\.users\s*=`)
)

// ParseSuperUsers reads what a person copies from a broker's settings, or writes one to a line. It refuses what would match no client.
func ParseSuperUsers(text string) ([]string, error) {
	users := SplitSuperUsers(strings.NewReplacer("\n", ";", "\r", ";").Replace(superUsersName.ReplaceAllString(text, "")))
	for _, user := range users {
		kind, name, typed := strings.Cut(user, ":")
		switch {
		case !typed || !superUserType.MatchString(kind):
			return nil, fmt.Errorf("super user %q must start with a type, as User:admin does, with no quotes around it", user)
		case name == "":
			return nil, fmt.Errorf("super user %q has no name", user)
		case kind != "User" && strings.EqualFold(kind, "User"):
			return nil, fmt.Errorf("Kafka compares principals with their letter case; did you mean %q?", "User:"+name) //nolint:staticcheck // A name, and a question.
		case name == Wildcard:
			return nil, fmt.Errorf("%q is no wildcard among super users; name each of them", user)
		case secondUser.MatchString(name):
			return nil, fmt.Errorf(`%q would be one principal; put ";" between super users`, user)
		case Visible(name) != name:
			return nil, fmt.Errorf("super user %q has spaces or hidden characters, and Kafka matches them exactly", user)
		}
	}
	return users, nil
}
