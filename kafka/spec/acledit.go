package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
)

// AddACLs adds entries for one cluster to a spec's text, whose comments and layout stay. An empty text gives a new spec.
// It leaves out the bindings that the spec declares there already, and refuses those that the spec speaks against.
func AddACLs(text, cluster string, acls []kafka.ACL) (string, error) {
	if strings.TrimSpace(text) == "" {
		alone, _, err := aclsAlone(cluster, acls)
		return alone, err
	}
	to, err := newOutline(text, "chosen")
	if err != nil {
		return "", err
	}
	if acls, err = to.undeclared(cluster, acls); err != nil {
		return "", err
	} else if len(acls) == 0 {
		return text, nil
	}
	_, from, err := aclsAlone(cluster, acls)
	if err != nil {
		return "", err
	}
	added, ok := to.with(from.parcels(selection{aclList: slices.Repeat([]bool{true}, len(from.spec.ACLs))}))
	if !ok {
		return "", errors.New("the ACLs can't be added without changing the rest of it")
	}
	return added, nil
}

// aclsAlone writes a spec of just these bindings, and makes sure that it reads back as them.
func aclsAlone(cluster string, acls []kafka.ACL) (string, *outline, error) {
	acls = slices.Compact(slices.SortedFunc(slices.Values(acls), kafka.CompareACLs))
	var w exportWriter
	w.line("acls:")
	for _, entry := range exportFold(acls) {
		w.acl(entry)
		w.list("    ", "clusters", []string{cluster})
	}
	parsed, findings := Parse([]byte(w.String()))
	if mistakes := findings.Of(kafka.Error); len(mistakes) > 0 {
		return "", nil, errors.New(mistakes[0].Message)
	}
	read := parsed.For(cluster).ACLs
	if len(read) != len(acls) || slices.ContainsFunc(read, func(b Binding) bool { return !slices.Contains(acls, b.ACL) }) {
		return "", nil, errors.New("a name has characters that a spec can't hold")
	}
	o, err := newOutline(w.String(), "new")
	return w.String(), o, err
}

// undeclared is those of the bindings that the spec lacks on a cluster.
func (o *outline) undeclared(cluster string, acls []kafka.ACL) ([]kafka.ACL, error) {
	if !o.spec.AppliesTo(cluster) {
		return nil, fmt.Errorf("its clusters don't include %s", cluster)
	}
	acls = slices.Clone(acls)
	for _, binding := range o.spec.For(cluster).ACLs {
		switch i := slices.Index(acls, binding.ACL); {
		case i < 0:
		case binding.Disabled:
			return nil, fmt.Errorf("it declares %s as disabled, on line %d", binding.ACL, binding.Line)
		default:
			acls = slices.Delete(acls, i, i+1)
		}
	}
	var err error
	for _, acl := range acls {
		err = cmp.Or(err, o.mustExpect(cluster, acl.Principal))
	}
	return acls, err
}

// mustExpect keeps a new document from getting round the expectations of those that are there.
func (o *outline) mustExpect(cluster, principal string) (err error) {
	for _, s := range o.sections {
		switch {
		case len(s.expected) == 0 || !s.clusters.Has(cluster):
		case s.expected[principal]:
			return nil
		default:
			err = fmt.Errorf("its expectations don't list %s", kafka.Visible(principal))
		}
	}
	return err
}
