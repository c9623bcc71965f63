package info

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"
)

// apiVersion is the release of OpenTSDB that Halite answers as. Clients choose
// their features by it.
const apiVersion = "2.4.1"

// build is the answer of /api/version. What a Go binary does not record is empty.
type build struct {
	Version       string `json:"version"`
	HaliteVersion string `json:"halite_version"`
	ShortRevision string `json:"short_revision"`
	FullRevision  string `json:"full_revision"`
	Timestamp     string `json:"timestamp"` // of the revision, in seconds
	RepoStatus    string `json:"repo_status"`
	Repo          string `json:"repo"`
	Branch        string `json:"branch"`
	User          string `json:"user"`
	Host          string `json:"host"`
}

func readBuild() build {
	b := build{Version: apiVersion, FullRevision: "unknown", Timestamp: "0", RepoStatus: "MODIFIED"}
	if binary, ok := debug.ReadBuildInfo(); ok {
		b.HaliteVersion, b.Repo = binary.Main.Version, binary.Main.Path
		for _, setting := range binary.Settings {
			b.note(setting)
		}
	}
	b.ShortRevision = fmt.Sprintf("%.7s", b.FullRevision)
	return b
}

func (b *build) note(setting debug.BuildSetting) {
	switch setting.Key {
	case "vcs.revision":
		b.FullRevision = setting.Value
	case "vcs.time":
		if t, err := time.Parse(time.RFC3339, setting.Value); err == nil {
			b.Timestamp = strconv.FormatInt(t.Unix(), 10)
		}
	case "vcs.modified":
		if setting.Value == "false" {
			b.RepoStatus = "MINT"
		}
	}
}

// VersionLines is the reply to telnet's version command. The first line has
// OpenTSDB's form, which health checks look for.
func (a *API) VersionLines() []string {
	return []string{
		fmt.Sprintf("net.opentsdb.tools %s built at revision %s (%s)", a.build.Version, a.build.ShortRevision, a.build.RepoStatus),
		fmt.Sprintf("Built as Halite %s with %s", a.build.HaliteVersion, runtime.Version()),
	}
}

// Version describes this binary in one line.
func Version() string {
	b := readBuild()
	return fmt.Sprintf("halite %s (revision %s, %s)", b.HaliteVersion, b.ShortRevision, runtime.Version())
}
