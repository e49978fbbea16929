package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers"
	"kastellan/handlers/api"
)

var everyLimit = flag.Bool("every-limit", false, "pass every limit in every shape by every way in, and work on specs that are just inside them")

// The caps, in MiB, that docs/limits.md states.
const (
	smallCap   = 512
	refusalCap = 1536
	insideCap  = 8192
)

// way is a way in for a spec's text.
type way struct {
	name    string
	request func(c *cappedConsole, text string) sending
}

func inEditor(path, file string) func(*cappedConsole, string) sending {
	return func(c *cappedConsole, text string) sending { return c.editing(path, file, text) }
}

func inJSON(path, fields string) func(*cappedConsole, string) sending {
	return func(_ *cappedConsole, text string) sending { return postingText(path, fields, text) }
}

var (
	byPut   = way{"PUT", func(_ *cappedConsole, text string) sending { return putting("large", text) }}
	byPlan  = way{"plans", inJSON("/plans", `"spec": "large", "cluster": "prod", `)}
	byMerge = way{"merge", inJSON("/drafts/merge", `"spec": "shop", "base": 1, `)}

	yamlWays = []way{
		byPut, byPlan,
		{"check", inJSON("/drafts/check", "")},
		{"map", inJSON("/drafts/map-clusters", `"names": {"a": "prod"}, `)},
		{"editor", inEditor("/specs", "")},
		{"editor's check", inEditor("/editor/check", "")},
		{"preview", inEditor("/editor/preview", "")},
		{"upload", inEditor("/editor", "large.yaml")},
		{"UTF-16 upload", func(c *cappedConsole, text string) sending { return c.editing("/specs", "large.yaml", utf16(text)) }},
	}
	csvWays = []way{
		{"CSV", func(_ *cappedConsole, text string) sending { return posting(api.Prefix+"/drafts/csv", text) }},
		{"CSV upload", inEditor("/editor", "large.csv")},
	}
)

// mustRefuse takes 200 too, with which checks and previews list their findings.
func (c *cappedConsole) mustRefuse(t *testing.T, by way, s shape, text string, chunked bool) {
	t.Run(fmt.Sprintf("%s by %s, chunked %v", s.name, by.name, chunked), func(t *testing.T) {
		request := by.request(c, text)
		request.chunked = chunked
		c.send(request).want(t, s.refusal, http.StatusOK, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity)
	})
}

func TestLimitsCapBites(t *testing.T) {
	t.Parallel()
	for keys, fits := range map[int]bool{1000: true, 4_000_000: false} {
		command := capped(t, smallCap, "validate", "-")
		command.Stdin = strings.NewReader(tinyKeys(keys))
		output, _ := command.CombinedOutput()
		if bytes.Contains(output, []byte("must be a list")) != fits || bytes.Contains(output, []byte("memory")) == fits {
			t.Errorf("%d keys under %d MiB: %.300s", keys, smallCap, output)
		}
	}
}

func TestLimitsOfASpecByEveryRoute(t *testing.T) {
	t.Parallel()
	c := consoleCapped(t, refusalCap, "")
	each := func(shapes []shape, ways []way) {
		for i, s := range shapes {
			text := s.text()
			for j, by := range ways {
				if s.name == "one scalar" && by.name == "map" {
					continue // It renames clusters despite an entry's errors.
				}
				c.mustRefuse(t, by, s, text, (i+j)%2 == 1)
				if *everyLimit && s.refusal == pastBytes {
					c.mustRefuse(t, by, s, text, (i+j)%2 == 0)
				}
			}
		}
	}
	each(plainShapes, yamlWays)
	each(plainShapes[:1], []way{byMerge})
	each([]shape{{"empty lines", pastLines, func() string { return strings.Repeat("\n", 8_000_001) }}}, []way{byMerge})
	if *everyLimit {
		each(csvShapes, csvWays)
		each(craftedShapes, yamlWays[:len(yamlWays)-1])
	} else {
		each(csvShapes[:3], csvWays)
		each(craftedShapes[slowCrafted:], []way{byPut})
	}
	c.send(posting(api.Prefix+"/plans", filled(`{"clusters": [`, "{},", "{}]}"))).want(t, "limit of 1 MiB", http.StatusRequestEntityTooLarge)
	// Go has a limit of its own for these forms, at 10 MiB.
	c.send(postingForm("/editor/check", url.Values{"csrf": {c.csrf}, "text": {"topics: 1\n#" + strings.Repeat("x", 11<<20)}})).want(t, "must be a list", http.StatusOK)
	c.send(sending{method: http.MethodGet, path: api.Prefix + "/specs/large"}).want(t, "no spec", http.StatusNotFound)
	c.mustServe(t)
}

func TestLimitsOfASpecByEveryCommand(t *testing.T) {
	t.Parallel()
	c := consoleCapped(t, refusalCap, "")
	commands := [][]string{
		{"validate"}, {"koc", "-Dkoc.config=" + c.properties}, {"plan", "--cluster", "prod"}, {"propose", "--cluster", "prod", "--reason", "A test"},
	}
	mustRefuse := func(s shape, file string) {
		for _, command := range commands {
			t.Run(s.name+" by "+command[0], func(t *testing.T) { c.run(append(slices.Clip(command), file)...).want(t, s.refusal, 1) })
		}
	}
	yamlShapes, tables := plainShapes, csvShapes[1:2]
	if *everyLimit {
		yamlShapes, tables = slices.Concat(craftedShapes, plainShapes), csvShapes
		mustRefuse(shape{name: "UTF-16", refusal: pastBytes}, c.write("wide.yaml", utf16(plainShapes[0].text())))
	}
	for _, s := range yamlShapes {
		mustRefuse(s, c.write("large.yaml", s.text()))
	}
	for _, s := range tables {
		mustRefuse(s, c.write("large.csv", s.text()))
	}
	c.mustServe(t)
}

// Without turns, these bodies alone would pass the cap.
func TestLimitsWithManyAtOnce(t *testing.T) {
	t.Parallel()
	c := consoleCapped(t, refusalCap, "")
	var all sync.WaitGroup
	tooLong := plainShapes[0].text()
	for _, request := range []sending{putting("large", tooLong), byPlan.request(c, tooLong), c.editing("/editor/check", "", tooLong)} {
		for i := range 4 {
			all.Go(func() {
				own := request
				own.chunked = i > 0
				c.send(own).want(t, pastBytes, http.StatusOK, http.StatusRequestEntityTooLarge)
			})
		}
	}
	for i := range 6 {
		all.Go(func() {
			c.send(putting(fmt.Sprint("large", i), plainShapes[2].text())).want(t, pastObjects, http.StatusUnprocessableEntity)
		})
	}
	c.mustServe(t)
	all.Wait()
	c.mustServe(t)
}

func TestLimitsOfOtherBodies(t *testing.T) {
	t.Parallel()
	c := consoleCapped(t, smallCap, "")
	var created api.NewWorkerToken
	must(0, json.Unmarshal([]byte(c.send(posting(api.Prefix+"/worker-tokens", `{"name": "fleet", "password": "`+foundersPassword+`"}`)).text), &created))
	reporting := func(body, encoding string) sending {
		return sending{method: http.MethodPost, path: "/worker/v1/report", body: body, header: http.Header{"Authorization": {"Bearer " + created.Secret}, "Content-Encoding": {encoding}}}
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(packer.Write(make([]byte, 16<<20)))
	must(0, packer.Close())
	over := strings.Repeat("x", handlers.MaxBody)
	for _, refused := range []struct {
		sending
		refusal string
	}{
		{posting(api.Prefix+"/changes", `{"reason": "`+over+`"}`), "limit=1048576 bytes"},
		{postingText("/plans", `"spec": "`+over+`", `, over+over), "limit of 1 MiB"},
		{postingForm("/changes", url.Values{"csrf": {c.csrf}, "reason": {over}}), "larger than 1 MiB"},
		{loginAs("ops", over), "larger than 1 MiB"},
		{posting(c.brooklin, `{"name": "`+over+`"}`), "limit of 1 MiB"},
		{reporting(strings.Repeat(" ", 8<<20+1), ""), "at most 8 MiB"},
		{reporting("["+strings.Repeat("{},", 400_001)+"{}]", ""), "400,000 values"},
		// Members of gzip can be joined, so this unpacks to 1 GiB.
		{reporting(strings.Repeat(packed.String(), 64), "gzip"), "at most 8 MiB"},
	} {
		for _, refused.chunked = range []bool{false, true} {
			c.send(refused.sending).want(t, refused.refusal, http.StatusRequestEntityTooLarge)
		}
	}
	brackets := strings.Repeat("[", handlers.MaxBody)
	c.send(posting(api.Prefix+"/changes", brackets)).want(t, "max depth", http.StatusBadRequest)
	c.send(posting(c.brooklin, brackets)).want(t, "max depth", http.StatusBadRequest)
	c.send(reporting(brackets, "")).want(t, "max depth", http.StatusUnprocessableEntity)

	const proposal = `{"spec": "shop", "cluster": "prod", "reason": "A test"}`
	c.send(posting(api.Prefix+"/changes", proposal+strings.Repeat(" ", handlers.MaxBody-len(proposal)))).want(t, `"open"`, http.StatusCreated)
}

// Thirty hashes at once would pass the cap.
func TestLimitsOfLogins(t *testing.T) {
	t.Parallel()
	c := consoleCapped(t, smallCap, "")
	slowedOf := func(count int, name func(int) string) int64 {
		var all sync.WaitGroup
		var slowed atomic.Int64
		for i := range count {
			all.Go(func() {
				if answer := c.send(loginAs(name(i), "wrong")); answer.status == http.StatusTooManyRequests {
					slowed.Add(1)
				} else {
					answer.want(t, "password is wrong", http.StatusUnauthorized)
				}
			})
		}
		all.Wait()
		return slowed.Load()
	}
	if slowedOf(10, func(int) string { return "approver" }) == 0 {
		t.Error("an account is not slowed")
	}
	if slowedOf(60, func(i int) string { return fmt.Sprint("nobody", i) }) == 0 {
		t.Error("an address is not slowed")
	}
	c.mustServe(t)
}

func TestLimitsEndACallToASilentCluster(t *testing.T) {
	t.Parallel()
	// The kernel takes its connections, and nothing answers them.
	silent := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer silent.Close()
	c := consoleCapped(t, smallCap, fmt.Sprintf("- {name: silent, properties: {bootstrap.servers: '%s', request.timeout.ms: 2000}}", silent.Addr()))
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			c.send(posting(api.Prefix+"/plans", `{"spec": "shop", "cluster": "silent"}`)).want(t, "silent", http.StatusBadGateway)
		})
	}
	c.send(posting(api.Prefix+"/plans", `{"spec": "shop", "cluster": "prod"}`)).want(t, `"create"`, http.StatusOK)
	all.Wait()
}

func TestLimitsOfTheConfiguration(t *testing.T) {
	t.Parallel()
	c := &cappedConsole{cappedServer: &cappedServer{tb: t}, mib: smallCap, dir: t.TempDir()}
	for refusal, text := range map[string]string{
		"limit of 4 MiB":   strings.Repeat("#", 4<<20+1),
		pastDepth:          "clusters: " + strings.Repeat("[", 1<<20),
		"contains itself":  "clusters: &c [*c]",
		"1,000,000 values": "a: &a [" + strings.Repeat("x, ", 1000) + "]\nb: &b [" + strings.Repeat("*a, ", 1000) + "]\nclusters: [" + strings.Repeat("*b, ", 1000) + "]",
		"1,000 keys":       strings.Repeat("listen: a\n", 50_000),
		"already defined":  strings.Repeat("listen: a\n", 1000),
	} {
		answer := c.run("serve", "--config", c.write("kastellan.yaml", text))
		if answer.want(t, refusal, 1); len(answer.text) > 2000 {
			t.Errorf("the error for %q has %d bytes", refusal, len(answer.text))
		}
	}
	c.run("serve", "--config", "/dev/zero").want(t, "limit of 4 MiB", 1)
}

// crowdedKraftRequests have lists of so many items, each of a few bytes.
func crowdedKraftRequests(items int) map[string][]byte {
	described, partitions, produced := kmsg.NewPtrDescribeConfigsRequest(), kmsg.NewPtrDescribeTopicPartitionsRequest(), kmsg.NewPtrProduceRequest()
	described.Version, produced.Version, produced.Acks = 4, 9, 1
	for i := range items / 2 {
		tagged := kmsg.DescribeTopicPartitionsRequestTopic{}
		tagged.UnknownTags.Set(0, nil)
		partitions.Topics = append(partitions.Topics, tagged)
		described.Resources = append(described.Resources, kmsg.DescribeConfigsRequestResource{ResourceName: string([]byte{byte(i), byte(i >> 8), byte(i >> 16)}), ConfigNames: []string{""}})
	}
	produced.Topics = []kmsg.ProduceRequestTopic{{Partitions: make([]kmsg.ProduceRequestTopicPartition, items*2/3)}}
	frames := map[string][]byte{}
	for _, request := range []kmsg.Request{described, partitions, produced} {
		frames[kmsg.NameForKey(request.Key())] = kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)
	}
	return frames
}

// askKraft reports whether a request is answered.
func askKraft(tb testing.TB, address string, frame []byte) bool {
	connection := must(new(net.Dialer).DialContext(tb.Context(), "tcp", address))
	defer connection.Close()       //nolint:errcheck // The server may have closed it.
	_, _ = connection.Write(frame) // A refusal closes the connection.
	_, err := io.ReadFull(connection, make([]byte, 4))
	return err == nil
}

func TestLimitsOfKraftServe(t *testing.T) {
	t.Parallel()
	dir, _ := writeNode(t)
	s := serveCapped(t, smallCap, "kraft", "serve", dir+"/server.properties", "--listen", "127.0.0.1:0")
	address := s.address()
	const crowd = 50
	for _, round := range []struct {
		items, clients int
		answered       bool
	}{{900_000, crowd, false}, {200_000, 2, true}} {
		var all sync.WaitGroup
		for name, frame := range crowdedKraftRequests(round.items) {
			for range round.clients {
				all.Go(func() {
					if askKraft(t, address, frame) != round.answered {
						t.Errorf("%s with %d items: want answered %v", name, round.items, round.answered)
					}
				})
			}
		}
		all.Wait()
	}
	if s.end(); strings.Count(s.said.String(), "limit of 200,000 list items") != 3*crowd {
		t.Errorf("it says: %.1000s", &s.said)
	}
}

func TestLimitsLetInWhatIsJustInside(t *testing.T) {
	t.Parallel()
	// Two million topics take long, so a quick run leaves them out.
	shapes, mib := insideShapes(1), insideCap
	if !*everyLimit {
		shapes, mib = shapes[:3], refusalCap
	}
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			c := consoleCapped(t, mib, "")
			c.send(putting("large", s.text())).want(t, `"revision":1`, http.StatusOK)
			c.mustServe(t)
		})
	}
}

// Each plan is of a small text, and six at once would pass the cap.
func TestLimitsQueueLargePlans(t *testing.T) {
	if !*everyLimit {
		t.Skip("it runs with -every-limit")
	}
	c := consoleCapped(t, insideCap/2, "")
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			if answer := c.send(byPlan.request(c, product(260))); answer.status != http.StatusTooManyRequests {
				answer.want(t, `"steps"`, http.StatusOK)
			}
		})
	}
	all.Wait()
	t.Logf("peak: %.0f MiB", c.peak())
}
