package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/embedded"
	"kastellan/store"
)

// capped is kastellan with RLIMIT_DATA at so many MiB, which counts all that Go and C may write to.
// The collector has its defaults, and the number of threads doesn't follow the machine.
func capped(tb testing.TB, mib int, args ...string) *exec.Cmd {
	script := fmt.Sprintf(`ulimit -d %d && exec kastellan "$@"`, mib<<10)
	command := exec.CommandContext(tb.Context(), "sh", append([]string{"-c", script, "sh"}, args...)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GOMAXPROCS=2"}
	return command
}

// cappedServer is a process that serves under a cap.
type cappedServer struct {
	*exec.Cmd
	tb     testing.TB
	output *bufio.Reader
	said   transcript
}

func serveCapped(tb testing.TB, mib int, args ...string) *cappedServer {
	s := &cappedServer{Cmd: capped(tb, mib, args...), tb: tb}
	s.Stderr, s.output = &s.said, bufio.NewReader(must(s.StdoutPipe()))
	must(0, s.Start())
	tb.Cleanup(func() {
		s.end()
		if _, crash, crashed := strings.Cut(s.said.String(), "fatal error"); crashed {
			tb.Errorf("under %d MiB it has a fatal error%.3000s", mib, crash)
		}
	})
	return s
}

func (s *cappedServer) end() {
	_ = s.Process.Kill()
	_ = s.Wait()
}

// address is the next one that it prints.
func (s *cappedServer) address() string {
	line, err := s.output.ReadString('\n')
	if err != nil {
		s.tb.Fatalf("it didn't start: %s", &s.said)
	}
	return regexp.MustCompile(`(http://)?127\.0\.0\.1:\S+`).FindString(line)
}

// peak is the most that has been resident, in MiB.
func (s *cappedServer) peak() float64 {
	return meter(s.Process.Pid).mebibytes("VmHWM")
}

// cappedConsole has an embedded cluster named prod and a spec named shop. Its admin has a token and a session.
type cappedConsole struct {
	*cappedServer
	mib                int
	dir, url, brooklin string
	token, csrf        string
	// properties is the file with which a client reaches prod.
	properties string
	browser    *http.Client
}

// consoleCapped takes more clusters, as items of a block list.
func consoleCapped(tb testing.TB, mib int, clusters string) *cappedConsole {
	fake := must(embedded.Start(1))
	tb.Cleanup(fake.Close)
	database, tokens := founders()
	c := &cappedConsole{mib: mib, dir: tb.TempDir(), token: tokens["ops"]}
	var properties string
	for name, value := range fake.Properties() {
		properties += name + "=" + value + "\n"
	}
	c.properties = c.write("prod.properties", properties)
	c.write(filepath.Join("data", store.FileName), string(database))
	config := c.write("kastellan.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nbrooklin: {listen: '127.0.0.1:0'}\ndrift: {every: off}\nclusters:\n- {name: prod, properties_file: prod.properties}\n%s", clusters))
	c.cappedServer = serveCapped(tb, mib, "serve", "--config", config)
	c.url, c.brooklin, c.browser = c.address(), c.address(), &http.Client{Jar: must(cookiejar.New(nil))}
	page := c.send(loginAs("ops", foundersPassword))
	c.csrf = regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(page.text)[1]
	c.mustServe(tb)
	return c
}

func (c *cappedConsole) write(name, text string) string {
	path := filepath.Join(c.dir, name)
	must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	return path
}

// mustServe saves a spec, which takes the parser and the database.
func (c *cappedConsole) mustServe(tb testing.TB) {
	tb.Helper()
	c.send(putting("shop", "topics: [{name: a}]")).want(tb, `"revision":1`, http.StatusOK)
}

// sending is a request. A path is on the console's own listener.
type sending struct {
	method, path, body string
	header             http.Header
	// chunked leaves out Content-Length.
	chunked bool
}

// outcome is an answer, or how a command ended. The status of a request that got no answer is 0.
type outcome struct {
	status int
	text   string
}

func (o outcome) want(tb testing.TB, part string, statuses ...int) {
	tb.Helper()
	for _, status := range statuses {
		if o.status == status && strings.Contains(o.text, part) {
			return
		}
	}
	_, alert, _ := strings.Cut(o.text, `role="alert"`)
	tb.Errorf("want %v and %q, got %d: %.500s\n%.500s", statuses, part, o.status, o.text, alert)
}

func (c *cappedConsole) send(s sending) outcome {
	if strings.HasPrefix(s.path, "/") {
		s.path = c.url + s.path
	}
	var body io.Reader = strings.NewReader(s.body)
	if s.chunked {
		body = io.MultiReader(body)
	}
	request := must(http.NewRequestWithContext(c.tb.Context(), s.method, s.path, body))
	request.Header.Set("Authorization", "Bearer "+c.token)
	for name, values := range s.header {
		request.Header[name] = values
	}
	response, err := c.browser.Do(request)
	if err != nil {
		return outcome{text: err.Error()}
	}
	defer response.Body.Close()
	var text strings.Builder
	if _, err := io.Copy(&text, response.Body); err != nil {
		return outcome{text: err.Error()}
	}
	return outcome{response.StatusCode, text.String()}
}

// run is a command under the console's cap, in its folder.
func (c *cappedConsole) run(args ...string) outcome {
	command := capped(c.tb, c.mib, args...)
	command.Dir, command.Env = c.dir, append(command.Env, "KASTELLAN_CONSOLE="+c.url, "KASTELLAN_TOKEN="+c.token)
	output, _ := command.CombinedOutput()
	return outcome{command.ProcessState.ExitCode(), string(output)}
}

func putting(name, text string) sending {
	return sending{method: http.MethodPut, path: api.Prefix + "/specs/" + name, body: text}
}

func posting(path, body string) sending {
	return sending{method: http.MethodPost, path: path, body: body}
}

// postingText puts a spec's text after the other fields of a JSON object.
func postingText(path, fields, text string) sending {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	must(0, encoder.Encode(text))
	return posting(api.Prefix+path, "{"+fields+`"text": `+quoted.String()+"}")
}

func postingForm(path string, values url.Values) sending {
	return sending{method: http.MethodPost, path: path, body: values.Encode(), header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
}

func loginAs(name, password string) sending {
	return postingForm("/login", url.Values{"name": {name}, "password": {password}})
}

// editing is the editor's form for a new spec. With a file's name, the text is uploaded.
func (c *cappedConsole) editing(path, file, text string) sending {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must(0, errors.Join(form.WriteField("csrf", c.csrf), form.WriteField("name", "large"), form.WriteField("cluster", "prod")))
	if file == "" {
		must(0, form.WriteField("text", text))
	} else {
		must(io.WriteString(must(form.CreateFormFile("file", file)), text))
	}
	must(0, form.Close())
	return sending{method: http.MethodPost, path: path, body: body.String(), header: http.Header{"Content-Type": {form.FormDataContentType()}}}
}
