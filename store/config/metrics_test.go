package config_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kastellan/store/config"
)

func TestTheCSVReporter(t *testing.T) {
	got, err := load(t, "metrics: {csv: {dir: out}}")
	if want := (config.CSVReporter{Dir: filepath.Join(filepath.Dir(got.DataDir), "out"), Every: time.Minute, MaxFileSize: 1 << 20}); err != nil || got.Metrics != (config.Metrics{CSV: want}) {
		t.Errorf("got %+v, %v", got.Metrics, err)
	}
	got, err = load(t, "metrics: {per_topic: false, csv: {dir: /out, every: 10s, max_file_size: 5 MB}}")
	if want := (config.CSVReporter{Dir: "/out", Every: 10 * time.Second, MaxFileSize: 5e6}); err != nil || got.Metrics != (config.Metrics{NoTopics: true, CSV: want}) {
		t.Errorf("got %+v, %v", got.Metrics, err)
	}
	for text, words := range map[string]string{
		"csv: {every: 1m}":                  "k.yaml:1:11: csv needs dir",
		"csv: out":                          `csv must be made of "key: value" lines`,
		"csv: {dir: ''}":                    "dir is empty",
		"csv: {folder: a}":                  `unknown key "folder" in csv`,
		"csv: {dir: a, every: 60}":          `k.yaml:1:32: every is "60", but must be a second or more`,
		"csv: {dir: a, every: 0s}":          "must be a second or more",
		"csv: {dir: a, max_file_size: 10}":  "must be 1kB or more",
		"csv: {dir: a, max_file_size: -1G}": "must be 1kB or more",
		"per_topic: no":                     "must be true or false",
	} {
		if _, err := load(t, "metrics: {"+text+"}"); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
