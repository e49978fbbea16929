package config_test

import (
	"testing"

	"kastellan/store/config"
)

func TestThePackagedFilesKeepTheirDataOnTheirVolume(t *testing.T) {
	for file, listen := range map[string]string{"docker/image.yaml": "0.0.0.0:8080", "docker/kastellan.yaml": "0.0.0.0:8080", "systemd/kastellan.yaml": config.DefaultListen} {
		got, err := config.Load("../../examples/" + file)
		if err != nil || got.Listen != listen || got.DataDir != "/var/lib/kastellan" {
			t.Errorf("%s: %v, on %s in %s", file, err, got.Listen, got.DataDir)
		}
	}
}
