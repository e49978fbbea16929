package main

import "runtime/debug"

// version is set by a release's build, with -ldflags "-X main.version=...".
var version string

// versionOf prefers the given version to the one that Go derives from the checkout's tag or commit.
func versionOf(given string, build *debug.BuildInfo) string {
	switch {
	case given != "":
		return given
	case build != nil && build.Main.Version != "" && build.Main.Version != "(devel)":
		return build.Main.Version
	}
	return "devel"
}

func ownVersion() string {
	build, _ := debug.ReadBuildInfo()
	return versionOf(version, build)
}
