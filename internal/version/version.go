// Package version says which build this is.
package version

import "runtime/debug"

// Release is the number of this release.
const Release = "1.1.0"

// commit is set by the linker in `make build`, for builds that Go does not stamp itself.
var commit string

// Commit returns the commit that the binary was built from, or "unknown".
func Commit() string {
	if commit != "" {
		return commit
	}
	revision, suffix := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				revision = s.Value[:min(12, len(s.Value))]
			case s.Key == "vcs.modified" && s.Value == "true":
				suffix = "-dirty"
			}
		}
	}
	return revision + suffix
}

// String returns the release with its commit.
func String() string { return Release + "+" + Commit() }
