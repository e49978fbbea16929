package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
)

const recordMarkup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script></pre></details>`

func TestMessagesInChromium(t *testing.T) {
	t.Parallel()
	s := newShopSite(t, "[]")
	b := newBrowser(t, s.url)
	var filler []embedded.Record
	for i := range 55 {
		filler = append(filler, embedded.Record{Key: fmt.Append(nil, "order-", i), Value: fmt.Appendf(nil, `{"n":%d,"city":"Lisbon"}`, i), Time: time.Now().Add(-time.Hour)})
	}
	s.write(filler...)
	s.write(embedded.Record{Key: []byte(recordMarkup), Value: []byte(recordMarkup), Headers: [][2]string{{recordMarkup, recordMarkup}}}, embedded.Record{Key: []byte("gone")},
		embedded.Record{Value: []byte{0, 0, 0, 0, 1, 0x7e}}, embedded.Record{Value: []byte{0, 0, 0, 0, 0, 0, 0, 42}})
	inert := func() {
		t.Helper()
		if b.has("main img, main script") || b.evaluate("document.title") == "ran" {
			t.Errorf("markup has come alive at %s", b.evaluate("location"))
		}
	}
	pick := func(selector, value string) {
		b.evaluate(fmt.Sprintf("document.querySelector(%q).value = %q", selector, value))
	}
	b.signIn("admin", password)

	const example = "/api/v1/clusters/prod/topics/shop.orders/example"
	s.script(grants.Admin).get(example).want(t, http.StatusOK, `\"cents\"`)
	s.script(grants.Editor).get(example).want(t, http.StatusForbidden)
	b.open(ordersPage + "/new")
	pick("[name=value_format]", "registry")
	b.follow("[name=example][value=value]")
	b.await("an example", func() bool {
		return strings.Contains(b.evaluate(`document.querySelector("[name=value]").value`), `"cents"`)
	})
	b.fill("[name=key]", recordMarkup)
	b.fill("[name=value]", `{"note": "from the form", "cents": "many"}`)
	b.follow("#write")
	b.see("#field-problem", "line 1, column 36")
	inert()
	b.inspect("messages-new")
	b.fill("[name=value]", `{"note": "from the form", "cents": 7}`)
	b.follow("#write")
	b.follow("#written a")
	b.see("#record", "offset 59", "Avro Order", `"note": "from the form"`, recordMarkup)
	inert()
	b.inspect("messages-record")
	b.follow(".is-value a[href*=schema]")
	b.see("h1", "shop.orders-value")

	b.open(ordersPage + "?limit=6")
	b.see("#record-0-56", "tombstone")
	b.see("#record-0-58", "42")
	b.click("#record-0-57 summary")
	b.see("#record-0-57", "won't decode", "00 00 00 00 01 7e", "doesn't fit Avro schema 1")
	b.click("#record-0-55 summary")
	for _, part := range []string{".is-key pre", ".is-value pre", "dt", "dd", "summary .value"} {
		b.see("#record-0-55 "+part, recordMarkup)
	}
	inert()
	b.inspect("messages-list")
	pick("[name=value]", "bytes")
	b.follow("#records button.primary")
	b.follow("#older")
	b.see("#record-0-48", "7b 22 6e")

	b.open(ordersPage + "/search")
	b.fill("[name=text]", `onerror|"n":5\d`)
	b.click("[name=regexp]")
	b.fill("[name=hits]", "4")
	b.follow("#search button.primary")
	b.see("#found", "Stopped at the bound of 4 hits", recordMarkup, "order-53")
	inert()
	b.inspect("messages-search")
	b.follow("#search-standing button")
	b.see("#found", "oldest record", "order-50", "after the 7 records")

	b.follow(".message-modes a[href*=tail]")
	b.click("#record-0-55 summary")
	s.write(embedded.Record{Value: []byte("live " + recordMarkup)})
	b.see("#record-0-60", "live "+recordMarkup)
	b.see("#record-0-55[open] dd", recordMarkup)
	inert()
	b.follow("#pause")
	s.write(slices.Concat(filler, filler)...)
	b.see("main", "Paused", "1 new record since")
	b.inspect("messages-tail")
	b.withoutScripts()
	b.follow("#resume")
	b.see("#skipped", "Skipped 10 offsets")
	s.write(embedded.Record{Value: []byte("by a reload")})
	b.see("#record-0-171", "by a reload")
	// While the page reloads, only some of it is there.
	b.await("tail of 100 rows", func() bool {
		return b.evaluate(`document.readyState + document.querySelectorAll(".record").length`) == "complete100"
	})
}
