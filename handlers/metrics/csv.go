package metrics

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"

	"kastellan/store/config"
)

const (
	// setAside ends the name of a series' previous file.
	setAside = ".1"
	// longestName leaves room for the endings in the 255 bytes that file systems allow.
	longestName = 255 - len(".csv") - len(setAside)
)

// csvReporter appends a row to one file for each series, with the names and columns of Dropwizard's CsvReporter, which Brooklin uses.
type csvReporter struct {
	config.CSVReporter
	log     *slog.Logger
	failing bool
}

// report logs only the start and the end of a run of failures. The rows of that time are left out.
func (c *csvReporter) report(now reading) {
	err := c.write(now)
	switch {
	case err != nil && !c.failing:
		c.log.Warn("metrics can't be written as CSV; each round tries again", "dir", c.Dir, "error", err)
	case err == nil && c.failing:
		c.log.Info("metrics are written as CSV again", "dir", c.Dir)
	}
	c.failing = err != nil
}

// write opens the folder and each file anew, so that people can move or delete them at any time.
func (c *csvReporter) write(now reading) error {
	if err := os.MkdirAll(c.Dir, 0o750); err != nil {
		return err
	}
	dir, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	var first error
	for _, m := range now.brooklin {
		header, row := m.columns()
		first = cmp.Or(first, c.append(dir, m.fileName(), "t,"+header+"\n", fmt.Sprintf("%d,%s\n", now.at.Unix(), row)))
	}
	return cmp.Or(first, dir.Close())
}

func (c *csvReporter) append(dir *os.Root, name, header, row string) error {
	var size int64
	switch info, err := dir.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file", name)
	case info.Size()+int64(len(row)) <= c.MaxFileSize:
		size = info.Size()
	default:
		if err := dir.Rename(name, name+setAside); err != nil {
			return err
		}
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	if size == 0 {
		row = header + row
	}
	if _, err = file.WriteString(row); err != nil {
		// A full disk may have taken part of the row, which would spoil the next.
		err = errors.Join(err, file.Truncate(size))
	}
	return errors.Join(err, file.Close())
}

// columns holds only numbers. Names are in the file's name.
func (m measure) columns() (header, row string) {
	switch m.kind {
	case gauge:
		return "value", fmt.Sprint(m.value)
	case counter:
		return "count", fmt.Sprint(m.value)
	}
	return "count,mean_rate,m1_rate,m5_rate,m15_rate,rate_unit",
		fmt.Sprintf("%d,%f,%f,%f,%f,events/second", m.value, m.meter.mean(), m.meter.rate(oneMinute), m.meter.rate(fiveMinutes), m.meter.rate(fifteenMinutes))
}

// fileName changes no name that Kafka or a spec allows, unless the whole is too long.
func (n name) fileName() string {
	values := make([]any, n.labels)
	for i := range values {
		values[i] = url.QueryEscape(n.values[i])
	}
	file := fmt.Sprintf(n.file, values...)
	if len(file) > longestName {
		// The middle goes, since the end says which metric it is.
		digest := fmt.Sprintf("~%.8x~", sha256.Sum256([]byte(file)))
		half := (longestName - len(digest)) / 2
		file = file[:half] + digest + file[len(file)-half:]
	}
	return file + ".csv"
}
