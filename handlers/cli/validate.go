package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// report is what validate found in one file. An invalid file lists no objects.
type report struct {
	File     string         `json:"file"`
	Valid    bool           `json:"valid"`
	Topics   []spec.Topic   `json:"topics"`
	ACLs     []spec.Binding `json:"acls"`
	Streams  []spec.Stream  `json:"streams,omitempty"`
	Quotas   []spec.Quota   `json:"quotas,omitempty"`
	Schemas  []spec.Schema  `json:"schemas,omitempty"`
	Findings kafka.Findings `json:"findings"`
}

// Validate is `kastellan validate`.
func Validate() *cobra.Command {
	command := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check specs without a cluster, and print what they declare",
		Long: "Checks each file as a spec of its own, and prints its topics, ACL bindings, streams, quotas and schemas.\n" +
			"A file whose name ends in .csv is read as CSV, and so is standard input if it has CSV rows.\n" +
			"The file - is standard input. The exit status is 0 if all are valid, and 1 otherwise.",
		Args: cobra.MinimumNArgs(1),
	}
	format := command.Flags().String("format", "text", "the output's `FORMAT`: text or json")
	Choices(command, "format", "text", "json")
	command.ValidArgsFunction = SpecFiles
	csv := CSVFlags(command)
	command.RunE = func(command *cobra.Command, files []string) error {
		if *format != "text" && *format != "json" {
			return fmt.Errorf("--format is %s, but must be text or json", usertext.Quote(*format))
		}
		reports, valid := make([]report, len(files)), true
		for i, file := range files {
			reports[i] = validateFile(file, command.InOrStdin(), *csv)
			valid = valid && reports[i].Valid
		}
		var err error
		if *format == "json" {
			err = printJSON(command.OutOrStdout(), valid, reports)
		} else {
			err = printText(command.OutOrStdout(), reports)
		}
		if err == nil && !valid {
			err = ErrReported
		}
		return err
	}
	return command
}

func validateFile(name string, stdin io.Reader, csv spec.CSVOptions) report {
	r := report{File: name, Topics: []spec.Topic{}, ACLs: []spec.Binding{}, Findings: kafka.Findings{}}
	content, err := ReadSpec(name, stdin)
	if err != nil {
		r.Findings.Add(kafka.Error, kafka.Position{}, "%v", err)
		return r
	}
	parsed, findings := check(name, content, csv)
	r.Findings, r.Valid = append(r.Findings, findings...), !findings.HasError()
	if r.Valid {
		r.Topics, r.ACLs, r.Streams, r.Quotas = append(r.Topics, parsed.Topics...), parsed.Bindings(), parsed.Streams, parsed.Quotas
		r.Schemas = parsed.Schemas
	}
	return r
}

// ReadSpec reads a file of a bounded size. The name - is standard input.
func ReadSpec(name string, stdin io.Reader) ([]byte, error) {
	in := stdin
	if name != "-" {
		file, err := os.Open(name) //nolint:gosec // The user names the file.
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	return spec.ReadFile(in)
}

func printJSON(out io.Writer, valid bool, reports []report) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Valid bool     `json:"valid"`
		Files []report `json:"files"`
	}{valid, reports})
}

func printText(to io.Writer, reports []report) error {
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriter(to)
	for _, r := range reports {
		for _, topic := range r.Topics {
			fmt.Fprintf(out, "topic %s%s%s\n", topic.Name, topicValues(topic), qualifiers(topic.Disabled, topic.Clusters))
		}
		for _, binding := range r.ACLs {
			fmt.Fprintf(out, "acl %s%s\n", binding.ACL, qualifiers(binding.Disabled, binding.Clusters))
		}
		for _, stream := range r.Streams {
			fmt.Fprintf(out, "stream %s%s%s\n", stream.Name, streamValues(stream), qualifiers(stream.Disabled, stream.Clusters))
		}
		for _, quota := range r.Quotas {
			fmt.Fprintf(out, "quota %s%s%s\n", quota.QuotaEntity, quotaValues(quota.Values), qualifiers(quota.Disabled, quota.Clusters))
		}
		for _, schema := range r.Schemas {
			fmt.Fprintf(out, "schema %s%s%s\n", kafka.Visible(schema.Subject), schemaValues(schema), qualifiers(schema.Disabled, schema.Clusters))
		}
		for _, finding := range r.Findings {
			fmt.Fprintf(out, "%s: %s: %s\n", finding.In(r.File), finding.Severity, finding.Message)
		}
		if r.Valid {
			fmt.Fprintf(out, "%s: valid: %s\n", r.File, r.counts())
		} else {
			fmt.Fprintf(out, "%s: invalid: %s\n", r.File, usertext.Count(len(r.Findings.Of(kafka.Error)), "error"))
		}
	}
	return out.Flush()
}

func (r report) counts() string {
	counts := usertext.Count(len(r.Topics), "topic") + ", " + usertext.Count(len(r.ACLs), "ACL binding")
	if len(r.Streams) > 0 {
		counts += ", " + usertext.Count(len(r.Streams), "stream")
	}
	if len(r.Quotas) > 0 {
		counts += ", " + usertext.Count(len(r.Quotas), "quota")
	}
	if len(r.Schemas) > 0 {
		counts += ", " + usertext.Count(len(r.Schemas), "schema")
	}
	return counts
}

func schemaValues(schema spec.Schema) string {
	if schema.Disabled {
		return ""
	}
	text := " type=" + string(schema.Type)
	if schema.Compatibility != "" {
		text += " compatibility=" + string(schema.Compatibility)
	}
	if referred := schema.Names()[1:]; len(referred) > 0 {
		text += " references=" + kafka.Visible(strings.Join(referred, ","))
	}
	return text
}

func quotaValues(values kafka.QuotaValues) string {
	var text strings.Builder
	for _, key := range values.Keys() {
		fmt.Fprintf(&text, " %s=%s", key, kafka.QuotaText(values[key]))
	}
	return text.String()
}

func streamValues(stream spec.Stream) string {
	if stream.Disabled {
		return ""
	}
	var text strings.Builder
	for _, pair := range [][2]string{
		{"source", stream.Source}, {"topics", strings.Join(stream.Topics, ",")}, {"pattern", stream.Pattern}, {"prefix", stream.Prefix}, {"rename", stream.Rename},
		{"partitioning", string(stream.Partitioning)}, {"start", string(stream.Start)}, {spec.GroupID, stream.GroupID},
	} {
		if pair[1] != "" {
			fmt.Fprintf(&text, " %s=%s", pair[0], kafka.Visible(pair[1]))
		}
	}
	if stream.MaxBytesPerSecond > 0 {
		fmt.Fprintf(&text, " %s=%d", spec.MaxBytesPerSecond, stream.MaxBytesPerSecond)
	}
	return text.String()
}

func topicValues(topic spec.Topic) string {
	var text strings.Builder
	if topic.Partitions > 0 {
		fmt.Fprintf(&text, " %s=%d", spec.Partitions, topic.Partitions)
	}
	if topic.ReplicationFactor > 0 {
		fmt.Fprintf(&text, " %s=%d", spec.ReplicationFactor, topic.ReplicationFactor)
	}
	for _, name := range slices.Sorted(maps.Keys(topic.Configs)) {
		fmt.Fprintf(&text, " %s=%s", name, kafka.Visible(topic.Configs[name]))
	}
	if topic.Recreate {
		text.WriteString(" (recreate)")
	}
	return text.String()
}

func qualifiers(disabled bool, clusters spec.Clusters) string {
	var text string
	if disabled {
		text = " (must not exist)"
	}
	if clusters != nil {
		text += " (on " + cmp.Or(usertext.Join(clusters), "no cluster") + ")"
	}
	return text
}
