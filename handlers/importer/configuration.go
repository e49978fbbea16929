package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka/usertext"
	"kastellan/store/config"
)

// scalar is a text as the configuration reads it back, whatever it has.
func scalar(text string) string {
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}

func (r *run) writeConfiguration() {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("listen: %s\ndata_dir: data\n\nclusters:", r.consoleListen())
	var names []string
	for _, c := range r.clusters {
		var read, write string
		if c.read != nil {
			read = r.writeLogin(c, "read", c.read)
		}
		if c.write != nil {
			write = r.writeLogin(c, "write", c.write)
		}
		line("  - name: %s\n    approvals: %d", scalar(c.name), r.Approvals)
		// Brooklin's provider is the one that made topics.
		line("    properties_file: %s  # the console's own login, which also creates the copies", cmp.Or(write, read))
		if read != "" {
			line("    read_properties_file: %s", read)
		}
		if write != "" {
			line("    write_properties_file: %s", write)
		}
		names = append(names, c.name)
	}
	r.writeListener(line)
	if dir := r.server.csvDir; dir != "" {
		line("\nmetrics:\n  csv:\n    dir: %s", scalar(dir))
	}
	about := "the configuration, with " + usertext.Count(len(names), "cluster")
	if len(names) > 0 {
		about += ": " + usertext.JoinSome(names, 10)
	}
	r.Files = slices.Insert(r.Files, 0, File{Name: ConfigFile, Content: text.String(), About: about})
}

// consoleListen gives way to the API, whose port the scripts have.
func (r *run) consoleListen() string {
	if "127.0.0.1:"+strconv.Itoa(r.server.port) != config.DefaultListen {
		return config.DefaultListen
	}
	listen := "127.0.0.1:" + strconv.Itoa(r.server.port+1)
	r.tell(Check, Place{File: ConfigFile}, "the console listens on %s, since httpPort has its usual port", listen)
	return listen
}

func (r *run) writeListener(line func(format string, args ...any)) {
	listen := config.DefaultBrooklinListen
	if r.server.port != 0 {
		listen = "127.0.0.1:" + strconv.Itoa(r.server.port)
	}
	line("\nbrooklin:\n  listen: %s", listen)
	r.tell(Check, Place{File: ConfigFile}, "the API listens on %s only, where Brooklin listens on every address; to change that, edit brooklin.listen", listen)
	if r.server.name != "" {
		line("  cluster_name: %s", scalar(r.server.name))
	}
	if provider := r.server.defaultProvider; r.clusterNamed(provider.value) != nil {
		line("  default_transport_provider: %s", scalar(provider.value))
	} else if provider.value != "" {
		r.tell(Dropped, provider.at, "%s: that provider is not imported", provider.key)
	}
	switch {
	case r.AnonymousAs == "":
		line("  # anonymous_as: NAME  # the person whom callers with no token act as")
		r.tell(Check, Place{File: ConfigFile}, "a script needs a token, unless brooklin.anonymous_as names a person for it to act as")
		return
	case r.Approvals > 0:
		r.tell(Check, Place{File: ConfigFile}, "a script with no token can create, update or delete a stream only where approvals is 0")
	}
	line("  anonymous_as: %s", scalar(r.AnonymousAs))
}
