package koc

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// commandLine is the arguments as they were given.
type commandLine struct {
	diff, validate, getYAML, noFactor bool
	dir, factor                       string
	defines, files                    []string
}

func (c *commandLine) register(flags *pflag.FlagSet) {
	flags.BoolVarP(&c.diff, "diff", "d", false, "compare the files with the cluster, and write nothing")
	flags.BoolVarP(&c.validate, "validate-before-execute", "V", false, "also drop duplicates, and ACLs for principals outside expectations")
	flags.BoolVar(&c.getYAML, "get-yaml", false, "write the cluster's topics and ACLs to koc-report-TIME.yaml")
	flags.BoolVar(&c.noFactor, "no-print-replication-factor", false, "leave replication factors out of that file")
	flags.StringVar(&c.dir, "dir", "", "the `FOLDER` of that file (default: the working folder)")
	flags.StringVarP(&c.factor, "replication-factor", "r", "", "the `NUMBER` of replicas, for topics whose file gives none")
	flags.StringArrayVarP(&c.defines, "define", "D", nil, "a `key=value` as Java takes it, such as -Dkoc.config=FILE; the configuration file wins over it")
}

// flagProblem leaves out the rest of a mistyped argument, which may be a password.
func flagProblem(err error) string {
	problem, _, _ := strings.Cut(err.Error(), "=")
	problem, _, _ = strings.Cut(problem, " in -")
	return problem
}

// definitions are the -D options. start-koc.sh also hands Java those of JAVA_OPTS, where others are for other programs.
func (c commandLine) definitions() map[string]string {
	defined := map[string]string{}
	for option := range strings.FieldsSeq(os.Getenv("JAVA_OPTS")) {
		definition, isDefinition := strings.CutPrefix(option, "-D")
		if key, value, _ := strings.Cut(definition, "="); isDefinition && (slices.Contains(ownKeys, key) || slices.Contains(commandLineKeys, key) || isJavaSecurity(key)) {
			defined[key] = value
		}
	}
	for _, definition := range c.defines {
		key, value, _ := strings.Cut(definition, "=")
		defined[key] = value
	}
	return defined
}

// isJavaSecurity leaves out the source of random numbers, which many images set.
func isJavaSecurity(key string) bool {
	return strings.HasPrefix(key, "javax.net.ssl.") || strings.HasPrefix(key, "java.security.") && key != "java.security.egd"
}

func (c commandLine) logDir() string {
	return cmp.Or(c.definitions()[keyLogDir], os.Getenv("LOG_DIR"), "koc-logs")
}
