package brooklin

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
)

// identify never falls back from a token that doesn't work to anonymous_as.
func (a *API) identify(r *http.Request) (service.Actor, error) {
	switch token, sent := handlers.BearerToken(r); {
	case sent:
		return a.Accounts.ByToken(r.Context(), token, handlers.Address(r))
	case r.Header.Get("Authorization") != "" || a.config.AnonymousAs == "":
		return service.Actor{}, service.Errorf(service.Unauthenticated, `send an API token as "Authorization: Bearer TOKEN"`)
	}
	if err := a.refusePages(r); err != nil {
		return service.Actor{}, err
	}
	return a.Accounts.Anonymous(r.Context(), a.config.AnonymousAs, handlers.Address(r))
}

// refusePages keeps a web page from using its visitor's place in the network. This listener has no pages, so any
// Origin is another's, even one that equals the Host: a page can have its own name resolve to this address.
// Such a page's GET has no Origin, and only the name in its Host gives it away.
func (a *API) refusePages(r *http.Request) error {
	if site := r.Header.Get("Sec-Fetch-Site"); r.Header["Origin"] != nil || site != "" && site != "none" {
		return refusal{http.StatusForbidden, "a web page can't call this API without an API token"}
	}
	if host := strings.ToLower(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")); isBrowser(r) && !a.isOwn(host) {
		return refusal{http.StatusForbidden, "a browser can't reach this API as " + usertext.Quote(host) + " without an API token, unless that name is among brooklin.hosts in the configuration"}
	}
	return nil
}

// isBrowser goes by what a page can't fake. It can set User-Agent and Accept-Language, but it can't leave the
// second out, as PowerShell does, nor have Sec-Fetch-Mode sent without Sec-Fetch-Site, as Node's fetch does.
func isBrowser(r *http.Request) bool {
	if r.Header["Sec-Fetch-Site"] != nil {
		return true
	}
	if r.Header["Sec-Fetch-Mode"] != nil {
		return false
	}
	agent := r.UserAgent()
	return r.Header["Accept-Language"] != nil || strings.HasPrefix(agent, "Mozilla/") && !strings.Contains(agent, "PowerShell/")
}

// isOwn reports whether no stranger can have a host's name resolve as they like.
func (a *API) isOwn(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || !strings.Contains(host, ".") || slices.Contains(a.config.Hosts, host)
}
