package whocan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/grants"
)

// Offer is what one click would propose, so that an inquiry is allowed.
type Offer struct {
	Inquiry Inquiry
	// Bindings are the least that allow it. With none, there is nothing to offer.
	Bindings []kafka.ACL
	// Closes are the resources that get their first ACL, on a cluster that may be open by default.
	Closes []kafka.Resource

	// Obstacle says why the person can't propose them. Denies are then the bindings in the way that the person
	// may see, and Parts are narrower inquiries that they could propose.
	Obstacle string
	Denies   []Binding
	Parts    []Inquiry
	// Pending is an open change of just these bindings, or 0.
	Pending int64

	// Spec is the one to preselect, or empty for a new one named NewSpec. Specs are all that can be chosen.
	Spec, NewSpec string
	Specs         []string
	// PassedOver has a sentence for each likely spec that can't take them.
	PassedOver []string
}

// CanBeTaken reports whether there is a button to click.
func (o Offer) CanBeTaken() bool {
	return len(o.Bindings) > 0 && o.Obstacle == "" && o.Pending == 0
}

// Fingerprint lets a form say which bindings the person saw.
func (o Offer) Fingerprint() string {
	hash := sha256.New()
	for _, acl := range o.Bindings {
		_, _ = fmt.Fprintf(hash, "%q\n", acl.Key()) // A hash takes every write.
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Reason is the one that a proposal starts with.
func (o Offer) Reason() string {
	return "Let " + kafka.Visible(o.Inquiry.Principal) + " " + o.Inquiry.Deed()
}

// Names lists what grants and scopes must cover.
func (o Offer) Names() []string {
	names := make([]string, len(o.Bindings))
	for i, acl := range o.Bindings {
		names[i] = grants.NameOf(acl.Resource)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Prefix is that of the narrowest scope that holds the bindings.
func (o Offer) Prefix() string {
	return grants.CommonPrefix(o.Names())
}

var (
	notInSpecNames = regexp.MustCompile(`[^A-Za-z0-9._]+`)
	commonName     = regexp.MustCompile(`(?:^|,)CN=([^,]+)`)
)

// SpecName says who gets access to what, and leaves room for a number.
func (o Offer) SpecName() string {
	_, who, _ := strings.Cut(o.Inquiry.Principal, ":")
	if match := commonName.FindStringSubmatch(who); match != nil {
		who = match[1]
	}
	name := "access"
	for _, part := range []string{who, o.Inquiry.Questions()[0].Name} {
		part = notInSpecNames.ReplaceAllString(part, "-")
		if part = strings.Trim(part[:min(len(part), 40)], "-."); part != "" {
			name += "-" + part
		}
	}
	return name
}

// InquiryFor asks about what one binding allows.
func InquiryFor(acl kafka.ACL) Inquiry {
	q := Inquiry{Operation: acl.Operation, Type: acl.Type, Name: acl.Name}
	q.Principal, q.Host = acl.Principal, acl.Host
	return q
}
