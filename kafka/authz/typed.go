package authz

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Host turns an address that someone typed into the text that brokers compare. An empty one is the wildcard.
func Host(text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" || text == kafka.Wildcard {
		return kafka.Wildcard, nil
	}
	address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if err != nil || address.Zone() != "" {
		return "", fmt.Errorf("host %s is not an IP address, which is all that Kafka knows of a client; leave it empty for any", usertext.Quote(text))
	}
	return asJavaPrints(address), nil
}

func asJavaPrints(address netip.Addr) string {
	if address = address.Unmap(); address.Is4() {
		return address.String()
	}
	bytes, groups := address.As16(), make([]string, 8)
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", uint16(bytes[2*i])<<8|uint16(bytes[2*i+1]))
	}
	return strings.TrimSuffix(strings.Join(groups, ":")+"%"+address.Zone(), "%")
}

// Principal checks one that someone typed. Spaces and case count, as they do for Kafka.
func Principal(text string) error {
	switch kind, _, found := strings.Cut(text, ":"); {
	case text == "":
		return errors.New("the principal is missing; write it as User:name")
	case !found || kind == "":
		return fmt.Errorf("principal %s has no type; write it as %s", usertext.Quote(text), usertext.Quote("User:"+strings.TrimPrefix(text, ":")))
	}
	return nil
}

// Name checks the name of a resource that someone asks about. The cluster's may be left out.
func Name(kind kafka.ResourceType, text string) (string, error) {
	switch {
	case kind == kafka.ResourceCluster && (text == "" || text == kafka.ClusterResourceName):
		return kafka.ClusterResourceName, nil
	case kind == kafka.ResourceCluster:
		return "", fmt.Errorf("the cluster's name in ACLs is always %s, not %s", kafka.ClusterResourceName, usertext.Quote(text))
	case text == "":
		return "", fmt.Errorf("the name of the %s is missing", kind)
	}
	return text, nil
}

// WhyNoClientHas says why a binding's host can never match, or is empty.
func (x *Index) WhyNoClientHas(host string) string {
	if host == kafka.Wildcard {
		return ""
	}
	if _, err := netip.ParsePrefix(host); err == nil {
		if x.settings.HostRanges.Value {
			return ""
		}
		return "a range of hosts matches no client before Kafka 4.4"
	}
	switch address, err := netip.ParseAddr(host); {
	case err != nil:
		return "Kafka compares the host with the client's IP address, and " + kafka.Visible(host) + " is none"
	case asJavaPrints(address) != host:
		return "Kafka compares the host as text, and writes this address as " + asJavaPrints(address)
	}
	return ""
}
