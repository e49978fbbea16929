package koc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka/conn"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// koc's own keys. Every other one is a property of the Kafka client.
const (
	keyConfig            = "koc.config"
	keyFileList          = "koc.file.list"
	keyFiles             = "csv.files"
	keyDelimiter         = "koc.csv.delimiter"
	keyEnclosure         = "koc.csv.enclosure"
	keyEscape            = "koc.csv.escape"
	keyBatchSize         = "koc.csv.batch.size_per_thread"
	keyConnectionTimeout = "koc.kafka.connection.timeout.s"
	keyNoFactor          = "koc.flag.no.print.replication.factor"
	keyFactor            = "replication.factor"
	keyLogDir            = "log.dir"
	keyOldServers        = "bootstrap-server"
	keyServers           = "bootstrap.servers"
)

var (
	ownKeys = []string{
		keyConfig, keyFileList, keyFiles, keyDelimiter, keyEnclosure, keyEscape, keyBatchSize, keyConnectionTimeout, keyNoFactor, keyFactor, keyLogDir, keyOldServers,
	}
	// commandLineKeys are the client's properties that koc takes with -D.
	commandLineKeys = []string{keyServers, "client.id", "sasl.mechanism", "security.protocol", "sasl.jaas.config"}
)

const defaultConfig = "etc/config.properties"

type mode int

const (
	executing mode = iota
	comparing
	exporting
)

// options are what the configuration file, the command line and the environment come to, in that order of precedence.
type options struct {
	mode     mode
	validate bool
	files    []string
	csv      spec.CSVOptions
	// factor is 0 if none is given.
	factor, batchSize int
	connectionTimeout time.Duration
	kafka             map[string]string

	exportDir string
	noFactor  bool
}

// sources are the places that a setting can come from.
type sources struct {
	config, defined map[string]string
	mistakes        []error
}

// source is a setting's value, with where it was found.
type source struct {
	from, value string
}

// first is the first that isn't empty, of the file's value, that of -D, and some more.
func (s *sources) first(key string, more ...source) source {
	all := append([]source{{key, s.config[key]}, {"-D" + key, s.defined[key]}}, more...)
	for _, found := range all {
		if found.value = strings.Trim(found.value, " "); found.value != "" {
			return found
		}
	}
	return source{}
}

func env(name string) source {
	return source{name, os.Getenv(name)}
}

// isSet takes an empty variable too, as koc does. For a diff, that errs towards writing nothing.
func isSet(name string) bool {
	_, set := os.LookupEnv(name)
	return set
}

func (s *sources) positive(found source, fallback, most int) int {
	if found.value == "" {
		return fallback
	}
	number, err := strconv.Atoi(strings.TrimSpace(found.value))
	if err != nil || number < 1 || number > most {
		s.mistakes = append(s.mistakes, fmt.Errorf("%s is %s, but must be a whole number from 1 to %d", found.from, usertext.Quote(found.value), most))
	}
	return number
}

func (s *sources) character(key string) rune {
	// A space alone is a character too.
	value := cmp.Or(s.first(key).value, s.config[key], s.defined[key])
	if value == "" {
		return 0
	}
	character, err := spec.CSVCharacter(value)
	if err != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf(`%s: %w; in a properties file a backslash is written \\, since one alone joins the next line`, key, err))
	}
	return character
}

func resolve(given commandLine, r *report) (options, error) {
	s := sources{defined: given.definitions()}
	var err error
	if s.config, err = readConfig(cmp.Or(s.defined[keyConfig], os.Getenv("CONF_DIR"))); err != nil {
		return options{}, err
	}
	const day = 24 * 60 * 60
	o := options{
		validate:          given.validate || isSet("KOC__VALIDATE"),
		csv:               spec.CSVOptions{Delimiter: s.character(keyDelimiter), Enclosure: s.character(keyEnclosure), Escape: s.character(keyEscape)},
		factor:            s.positive(s.first(keyFactor, source{"-r", given.factor}, env("KOC__REPLICATION_FACTOR"), env("REPLICATION_FACTOR")), 0, 1<<15-1),
		batchSize:         s.positive(s.first(keyBatchSize), 50, 1<<31-1),
		connectionTimeout: time.Duration(s.positive(s.first(keyConnectionTimeout), 10, day)) * time.Second,
		kafka:             s.clientProperties(r),
		exportDir:         given.dir,
		noFactor:          given.noFactor || s.first(keyNoFactor, env("KOC__NO_REPLICATION_FACTOR")).value != "",
	}
	for _, files := range [][]string{list(s.first(keyFiles).value), given.files, list(os.Getenv("KOC__INPUT")), list(s.first(keyFileList).value)} {
		if files = slices.DeleteFunc(files, func(name string) bool { return name == "" }); len(o.files) == 0 {
			o.files = files
		}
	}
	if len(given.files) > 0 && len(list(s.first(keyFiles).value)) > 0 {
		r.info("%s is set, so the files on the command line are not read", keyFiles)
	}
	switch diff := given.diff || isSet("KOC__DIFF_MODE"); {
	case given.getYAML || os.Getenv("KOC__GET_YAML") != "":
		if o.mode = exporting; diff {
			r.warn("both an export and a diff are asked for; this is the export")
		}
	case len(o.files) == 0:
		s.mistakes = append(s.mistakes, fmt.Errorf("there is no input: name files in %s, as arguments, in KOC__INPUT or in -D%s", keyFiles, keyFileList))
	case diff:
		o.mode = comparing
	}
	if o.kafka[keyServers] == "" {
		s.mistakes = append(s.mistakes, fmt.Errorf("there is no %[1]s: set it in the file of -D%s (by default %s), with -D%[1]s, or in KOC__BOOTSTRAP_SERVERS", keyServers, keyConfig, defaultConfig))
	}
	return o, cmp.Or(s.mistakes...)
}

func list(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// readConfig reads the named file or folder or, with none, the default one if it is there.
func readConfig(named string) (map[string]string, error) {
	path := cmp.Or(named, defaultConfig)
	if info, err := os.Stat(path); err == nil && info.IsDir() { //nolint:gosec // The user names the file.
		path = filepath.Join(path, filepath.Base(defaultConfig))
	}
	file, err := os.ReadFile(path) //nolint:gosec // The user names the file.
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return map[string]string{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	properties, err := conn.ParseProperties(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return properties, nil
}

func (s *sources) clientProperties(r *report) map[string]string {
	properties := maps.Clone(s.defined)
	maps.Copy(properties, s.config)
	for _, key := range commandLineKeys {
		properties[key] = s.first(key).value
	}
	properties[keyServers] = cmp.Or(properties[keyServers], s.first(keyOldServers, env("KOC__BOOTSTRAP_SERVERS"), env("KOC__BOOTSTRAP_SERVER")).value)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		_, edits := usertext.Nearest(key, ownKeys)
		switch {
		case slices.Contains(commandLineKeys, key) && properties[key] != "":
			continue
		case isJavaSecurity(key):
			s.mistakes = append(s.mistakes, fmt.Errorf("%s is a setting of Java's, and can't be ignored since it bears on security; use Kafka's ssl. and sasl. properties, and take it out of the options and JAVA_OPTS", key))
		case slices.Contains(ownKeys, key), slices.Contains(commandLineKeys, key):
		case strings.HasPrefix(key, "koc.") || edits <= 2:
			r.warn("the unknown key %s is ignored; %s", usertext.Quote(key), usertext.Suggest(key, ownKeys))
		default:
			continue
		}
		delete(properties, key)
	}
	return properties
}
