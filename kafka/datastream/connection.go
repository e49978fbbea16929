package datastream

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"kastellan/kafka/usertext"
)

// Connection is a connection string, such as kafka://host:9092/topic.
type Connection struct {
	// Secure is the scheme kafkassl. It turns nothing on: the cluster's settings decide.
	Secure bool
	// Brokers are each host:port.
	Brokers []string
	// Topic is a regular expression in a source. In a destination, * stands for the source topic's name.
	Topic string
}

const (
	plainScheme  = "kafka://"
	secureScheme = "kafkassl://"
)

// ParseConnection ignores spaces around the parts.
func ParseConnection(text string) (Connection, error) {
	var c Connection
	rest, plain := strings.CutPrefix(strings.TrimSpace(text), plainScheme)
	if !plain {
		if rest, c.Secure = strings.CutPrefix(rest, secureScheme); !c.Secure {
			return Connection{}, errors.New("it must start with kafka:// or kafkassl://")
		}
	}
	slash := strings.LastIndexByte(rest, '/')
	if c.Topic = strings.TrimSpace(rest[slash+1:]); slash < 0 || c.Topic == "" {
		return Connection{}, errors.New("it has no topic; the form is kafka://host:port/topic")
	}
	var err error
	if c.Brokers, err = ParseBrokers(rest[:slash]); err != nil {
		return Connection{}, err
	}
	return c, nil
}

func (c Connection) String() string {
	scheme := plainScheme
	if c.Secure {
		scheme = secureScheme
	}
	return scheme + strings.Join(c.Brokers, ",") + "/" + c.Topic
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,253}$`)

// ParseBrokers reads a list of host:port with commas, such as bootstrap.servers. It resolves nothing.
func ParseBrokers(list string) ([]string, error) {
	var brokers []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if strings.Contains(item, "@") {
			// What stands before it may be a password, so it isn't repeated.
			return nil, errors.New("a broker has a login before @; logins belong in the cluster's settings")
		}
		colon := strings.LastIndexByte(item, ':')
		port, err := strconv.ParseUint(strings.TrimSpace(item[colon+1:]), 10, 16)
		if colon < 0 || err != nil || port == 0 {
			return nil, fmt.Errorf("%s has no port from 1 to 65535; write host:port", usertext.Quote(item))
		}
		host := strings.TrimSpace(item[:colon])
		if _, isIPv6 := bracketed(host); !isIPv6 && !hostName.MatchString(host) {
			return nil, fmt.Errorf("%s can't be a host's name or address", usertext.Quote(host))
		}
		brokers = append(brokers, host+":"+strconv.FormatUint(port, 10))
	}
	if len(brokers) == 0 {
		return nil, errors.New("it names no broker")
	}
	return brokers, nil
}

func bracketed(host string) (netip.Addr, bool) {
	inner, opens := strings.CutPrefix(host, "[")
	inner, closes := strings.CutSuffix(inner, "]")
	address, err := netip.ParseAddr(inner)
	return address, opens && closes && err == nil && address.Is6() && address.Zone() == ""
}

// BrokerKey is equal for spellings of one host:port, which differ in letter case, a final dot or IPv6's short forms.
func BrokerKey(broker string) string {
	colon := max(0, strings.LastIndexByte(broker, ':'))
	host, port := broker[:colon], broker[colon:]
	if address, ok := bracketed(host); ok {
		return "[" + address.String() + "]" + port
	}
	return strings.ToLower(strings.TrimSuffix(host, ".")) + port
}
