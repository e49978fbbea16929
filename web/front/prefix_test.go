package front

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a-h/templ"
)

func TestThePrefixIsTakenOffIfItIsThere(t *testing.T) {
	for target, want := range map[string]string{
		"/tools/k": "/", "/tools/k/": "/", "/tools/k?q=/tools/k": "/?q=/tools/k", "/tools/k/specs": "/specs", "/specs": "/specs",
		"/tools/kafka": "/tools/kafka", "/tools/k/tools/k": "/tools/k", "/tools/k/a%2Fb": "/a%2Fb", "/a%2Fb": "/a%2Fb",
	} {
		var got string
		through(Door{Prefix: "/tools/k"}, from(t, "192.0.2.1:1", target), func(_ http.ResponseWriter, r *http.Request) { got = r.URL.RequestURI() })
		if got != want {
			t.Errorf("%s reaches the routes as %s", target, got)
		}
	}
}

func TestAPrefixThatARouteStartsWithIsRefused(t *testing.T) {
	routes := []string{"/", "/admin/people/:name", "/static/*", "/api/v1/specs"}
	for prefix, refused := range map[string]bool{
		"/admin": true, "/admin/people/kafka": true, "/static/a/b": true, "/api": true,
		"": false, "/admin/kafka": false, "/admin/people/a/b": false, "/api/kafka": false, "/adm": false,
	} {
		if err := CheckPrefix(prefix, routes); err != nil != refused {
			t.Errorf("%q: %v", prefix, err)
		}
	}
}

func TestRedirectsAndCookiesGetThePrefix(t *testing.T) {
	for location, want := range map[string]string{"/": "/k/", "/login?next=%2F": "/k/login?next=%2F", "https://id.example/a": "https://id.example/a", "?page=2": "?page=2"} {
		header := through(Door{Prefix: "/k"}, from(t, "192.0.2.1:1", "/"), func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Set-Cookie"] = []string{"a=1; Path=/; Max-Age=0; HttpOnly; Secure; SameSite=Lax", "b=2; Path=/login", "__Host-c=3; Path=/; Secure"}
			w.Header().Set("Location", location)
			w.WriteHeader(http.StatusSeeOther)
		}).Header()
		cookies := []string{"a=1; Path=/k; Max-Age=0; HttpOnly; Secure; SameSite=Lax", "b=2; Path=/k/login", "__Host-c=3; Path=/; Secure"}
		if header.Get("Location") != want || !slices.Equal(header["Set-Cookie"], cookies) {
			t.Errorf("for %s: %v", location, header)
		}
	}
}

func TestOnlyAPageIsRewrittenOrHeldBack(t *testing.T) {
	for kind, want := range map[string]string{"text/html; charset=UTF-8": `<a href="/k/a">`, "application/json": `<a href="/a">`, "text/event-stream": `<a href="/a">`} {
		answer := through(Door{Prefix: "/k"}, from(t, "192.0.2.1:1", "/"), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			_, _ = fmt.Fprint(w, `<a hr`)
			if err := http.NewResponseController(w).Flush(); err != nil {
				t.Error(err)
			}
			_, _ = fmt.Fprint(w, `ef="/a">`)
		})
		if answer.Body.String() != want || !answer.Flushed {
			t.Errorf("%s: %s", kind, answer.Body)
		}
	}
}

func TestLinksGetThePrefixAndTextDoesNot(t *testing.T) {
	// @ marks where the prefix belongs.
	for _, page := range []string{
		`<a href="@/" title="/a">/a href="/a"</a>`,
		`<a href="@/a?b=1&amp;next=/c#d">`,
		`<form action="@/a"><input value="/a"><button formaction="@/b" name="/b">`,
		`<link href="@/a.css"/><script src="@/a.js">"<a href="/a">"</script>`,
		`<noscript><meta http-equiv="refresh" content="3; url=@/a?url=/b"></noscript><meta name="a" content="url=/a">`,
		`<textarea><a href="/a"></textarea><!-- <a href="/a"> --><pre>&lt;a href="/a"&gt;` + "\r\n</pre>",
		`<a href="https://a.example/b"><a href="//a.example"><a href="#main"><a href="?q=/a"><svg viewBox="0 0 1 1"/>`,
		`<p>cut off <a href="/`,
	} {
		if got, want := string(prefixLinks("/k", []byte(strings.ReplaceAll(page, "@", "")))), strings.ReplaceAll(page, "@", "/k"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzUsersTextIsNeverRewritten(f *testing.F) {
	f.Add(`</textarea><a href="/a">`)
	f.Add("/a\r\n\x00")
	f.Fuzz(func(t *testing.T, text string) {
		page := func(prefix string) string {
			return fmt.Sprintf(`<title>%[1]s</title><input value="%[1]s"><textarea>%[1]s</textarea><a href="%[2]s/a">%[1]s</a>`, templ.EscapeString(text), prefix)
		}
		if got := string(prefixLinks("/k", []byte(page("")))); got != page("/k") {
			t.Errorf("got %q", got)
		}
		if got := string(prefixLinks("", []byte(text))); got != text {
			t.Errorf("with no prefix, got %q", got)
		}
	})
}
