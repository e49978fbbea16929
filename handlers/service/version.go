package service

import "runtime/debug"

// Version names the build, as Go has stamped it: by its tag, or by the date and hash of its commit.
func Version() string {
	if build, known := debug.ReadBuildInfo(); known && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
