package front

import (
	"crypto/rand"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

const requestIDHeader = "X-Request-Id"

// Proxies are the addresses whose word on a request's origin and id is believed.
type Proxies []netip.Prefix

func (p Proxies) trust(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(proxies netip.Prefix) bool { return proxies.Contains(address) })
}

// client follows X-Forwarded-For back from the peer for as long as each hop is trusted, since the client wrote whatever
// comes before. It is empty if no proxy has named one.
func (p Proxies) client(r *http.Request) (client string) {
	hop := hopAddress(r.RemoteAddr)
	for rest := strings.Join(r.Header.Values("X-Forwarded-For"), ","); p.trust(hop); {
		comma := strings.LastIndexByte(rest, ',')
		if hop = hopAddress(rest[comma+1:]); hop.IsValid() {
			client = hop.String()
		}
		rest = rest[:max(comma, 0)]
	}
	return client
}

// hopAddress takes an address with or without a port. It gives an invalid one, which no range contains, for any other text.
func hopAddress(text string) netip.Addr {
	text = strings.TrimSpace(text)
	address, _ := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		address = withPort.Addr()
	}
	// A zone is free text.
	return address.WithZone("").Unmap()
}

// saneID has room for hex, UUIDs and base64, and for nothing that a log or a page would have to escape.
var saneID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:=+/-]{0,127}$`)

func (p Proxies) requestID(r *http.Request) string {
	if ids := r.Header.Values(requestIDHeader); len(ids) == 1 && p.trust(hopAddress(r.RemoteAddr)) && saneID.MatchString(ids[0]) {
		return ids[0]
	}
	return rand.Text()
}
