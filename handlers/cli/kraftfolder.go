package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/kraft"
	"kastellan/kafka/usertext"
)

// logFolder is where a metadata log was found.
type logFolder struct {
	path string
	// properties are those of the server.properties that led there, if one did.
	properties map[string]string
}

// findLog takes the log's folder, its parent, or a node's server.properties.
func findLog(path string) (logFolder, error) {
	info, err := os.Stat(path)
	if err != nil {
		return logFolder{}, err
	}
	if info.IsDir() {
		if inside := filepath.Join(path, kraft.FolderName); exists(inside) {
			path = inside
		}
		return logFolder{path: path}, nil
	}
	if suffix := filepath.Ext(path); suffix == ".log" || suffix == ".checkpoint" {
		return logFolder{}, fmt.Errorf("%s is one file of a log; name its folder, %s", path, filepath.Dir(path))
	}
	properties, err := readProperties(path)
	if err != nil {
		return logFolder{}, err
	}
	folder, err := folderIn(path, properties)
	return logFolder{folder, properties}, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// folderIn follows Kafka's order. It has no default, since Kafka's is a shared temporary folder where anybody's log may lie.
func folderIn(file string, properties map[string]string) (string, error) {
	for _, key := range []string{"metadata.log.dir", "log.dirs", "log.dir"} {
		dir := properties[key]
		if key != "metadata.log.dir" {
			dir, _, _ = strings.Cut(dir, ",")
		}
		if dir = kafka.TrimAsJava(dir); dir == "" {
			continue
		}
		folder := filepath.Join(dir, kraft.FolderName)
		// Kafka takes a relative path from where it was started, which is often beside the file.
		if beside := filepath.Join(filepath.Dir(file), folder); !filepath.IsAbs(folder) && exists(beside) {
			return beside, nil
		}
		if !exists(folder) {
			return "", fmt.Errorf("%s: %s leads to %s, which doesn't exist; if the log was copied elsewhere, name that folder", file, key, kafka.Visible(folder))
		}
		return folder, nil
	}
	return "", fmt.Errorf("%s has no metadata.log.dir, log.dirs or log.dir; name a node's server.properties, or the folder %s", file, kraft.FolderName)
}

func readProperties(path string) (map[string]string, error) {
	const most = 1 << 20
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, most+1))
	if len(text) > most {
		return nil, fmt.Errorf("%s is larger than 1 MiB, so it is no properties file", path)
	}
	properties, invalid := conn.ParseProperties(text)
	if err := cmp.Or(err, invalid); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return properties, nil
}

// clusterID is not in the log, but in the meta.properties beside its folder.
func (f logFolder) clusterID() (string, error) {
	folder, err := filepath.Abs(f.path)
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(folder), "meta.properties")
	properties, err := readProperties(path)
	id := kafka.TrimAsJava(properties["cluster.id"])
	if err == nil && id == "" {
		err = fmt.Errorf("%s has no cluster.id", path)
	}
	return id, err
}

// explain says where an error of reading is, and what can still be read.
func (f logFolder) explain(err error) error {
	var damage *kraft.Damage
	if !errors.As(err, &damage) {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	advice := "Another node has a copy of the log."
	if filepath.Ext(damage.File) != ".log" {
		advice += " In a copy of this folder without that file, an older snapshot may do."
	} else if damage.Offset > 0 {
		advice += fmt.Sprintf(" From this one, --until %d reads what comes before.", damage.Offset)
	}
	damage.File = filepath.Join(f.path, damage.File)
	return fmt.Errorf("%w\n%s", err, advice)
}

// report tells what was read, and each reason to doubt it.
func (f logFolder) report(to io.Writer, image *kraft.Image) {
	from := "its start"
	if image.Snapshot != "" {
		from = image.Snapshot
	}
	fmt.Fprintf(to, "Read %s from %s.\nIt has %s, %s, %s and %s %s.\n", f.path, from,
		usertext.Count(len(image.Topics), "topic"), usertext.Count(image.Partitions(), "partition"),
		usertext.Count(len(image.ACLs), "ACL binding"), usertext.Count(len(image.Brokers), "broker"), image.Moment())
	warn(to, image.Warnings...)
}

func warn(to io.Writer, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(to, "warning:", warning)
	}
}
