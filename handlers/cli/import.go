package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"kastellan/handlers/importer"
	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
)

// Import is `kastellan import`.
func Import() *cobra.Command {
	return group("import", "Turn another tool's settings into a configuration and specs", importBrooklin())
}

func importBrooklin() *cobra.Command {
	command := &cobra.Command{
		Use:   "brooklin FILE...",
		Short: "Turn Brooklin's server.properties and datastreams into a configuration and specs",
		Long: "Takes a server.properties and any number of saved answers to GET /datastream, in any order. The file - is standard input.\n" +
			"Writes a configuration, a private file for each login, a spec for each destination and JSON to POST for each stream,\n" +
			"and lists what has no equivalent. It contacts nothing, and overwrites nothing.",
		Example: "  curl -s http://brooklin:32311/datastream > datastreams.json\n  kastellan import brooklin server.properties datastreams.json",
		Args:    cobra.MinimumNArgs(1),
	}
	out := command.Flags().String("out", "imported", "the `FOLDER` to write to")
	options := importer.Options{Locate: locate, Check: func(properties map[string]string) ([]string, error) {
		settings, err := conn.FromTrusted(properties, *out)
		return settings.Ignored, err
	}}
	command.Flags().IntVar(&options.Approvals, "approvals", 1, "the `NUMBER` that a change needs on each cluster")
	command.Flags().StringVar(&options.AnonymousAs, "anonymous-as", "", "the `PERSON` whom scripts with no token act as (default: they are refused)")
	command.RunE = func(command *cobra.Command, files []string) (err error) {
		if options.Approvals < 0 {
			return errors.New("--approvals must be 0 or more")
		}
		inputs := make([]importer.Input, len(files))
		for i, file := range files {
			if inputs[i].Content, err = ReadSpec(file, command.InOrStdin()); err != nil {
				return err
			}
			if inputs[i].Name = file; file == "-" {
				inputs[i].Name = "standard input"
			}
		}
		result, err := importer.Import(inputs, options)
		if err == nil {
			if err := writeNew(*out, result.Files); err != nil {
				return err
			}
		}
		return errors.Join(printImport(command.OutOrStdout(), *out, result), err)
	}
	return command
}

// locate tries Brooklin's home, which has server.properties in its folder config, then that folder, and then the working one.
func locate(input, path string) string {
	for _, dir := range []string{filepath.Join(filepath.Dir(input), ".."), filepath.Dir(input), "."} {
		if found, err := filepath.Abs(filepath.Join(dir, path)); err == nil {
			if _, err := os.Stat(found); err == nil {
				return found
			}
		}
	}
	return ""
}

// writeNew writes all the files or none.
func writeNew(dir string, files []importer.File) error {
	var paths, taken []string
	for _, file := range files {
		path := filepath.Join(dir, filepath.FromSlash(file.Name))
		if _, err := os.Lstat(path); err == nil {
			taken = append(taken, path)
		}
		paths = append(paths, path)
	}
	if len(taken) > 0 {
		return fmt.Errorf("nothing was written, since that would overwrite %s; choose another folder with --out", usertext.JoinSome(taken, 3))
	}
	for i, file := range files {
		if err := create(paths[i], file); err != nil {
			for _, written := range paths[:i] {
				err = errors.Join(err, os.Remove(written))
			}
			return err
		}
	}
	return nil
}

func create(path string, file importer.File) error {
	mode := fs.FileMode(0o644)
	if file.Private {
		mode = 0o600
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	created, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode) //nolint:gosec // The user names the folder.
	if err != nil {
		return err
	}
	_, err = created.WriteString(file.Content)
	if err = errors.Join(err, created.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

var noticeHeadings = map[importer.Kind]string{
	importer.Blocking: "To put right first", importer.LeftOut: "Not imported", importer.Held: "Held back",
	importer.Check: "To check", importer.Dropped: "Settings with no equivalent",
}

func printImport(to io.Writer, dir string, result importer.Result) error {
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriter(to)
	documents := 0
	for _, file := range result.Files {
		if file.About == "" {
			documents++
			continue
		}
		fmt.Fprintf(out, "Wrote %s: %s\n", filepath.Join(dir, file.Name), file.About)
	}
	if documents > 0 {
		fmt.Fprintf(out, "Wrote %s: %s to POST in place of applying a spec, if scripts are to update or delete the stream\n",
			filepath.Join(dir, importer.DocumentsFolder), usertext.Count(documents, "datastream"))
	}
	for i, notice := range result.Notices {
		if i == 0 || result.Notices[i-1].Kind != notice.Kind {
			fmt.Fprintf(out, "\n%s:\n", noticeHeadings[notice.Kind])
		}
		if notice.At.File != "" {
			notice.Text = notice.At.String() + ": " + notice.Text
		}
		fmt.Fprintf(out, "  %s\n", notice.Text)
	}
	if len(result.Files) == 0 {
		return out.Flush()
	}
	fmt.Fprintln(out)
	if result.Datastreams > 0 {
		fmt.Fprintf(out, "Imported %s of %s. Stop each in Brooklin before you apply its spec or POST it.\n", usertext.Number(result.Imported), usertext.Count(result.Datastreams, "datastream"))
	}
	if result.Files[0].Name == importer.ConfigFile {
		fmt.Fprintf(out, "Start the console with: kastellan serve --config %s\n", filepath.Join(dir, importer.ConfigFile))
	}
	return out.Flush()
}
