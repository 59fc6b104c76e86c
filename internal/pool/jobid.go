package pool

import (
	"fmt"
	"strconv"
	"strings"
)

// GlobalJobID names a job across schedds and across a schedd's re-installation.
type GlobalJobID struct {
	Schedd        string
	Cluster, Proc uint32
	// Queued is in Unix seconds.
	Queued uint32
}

// ParseGlobalJobID reads "schedd#12.0#1700000000", and the older "schedd#1700000000#12.0".
func ParseGlobalJobID(text string) (GlobalJobID, bool) {
	rest, queued, _ := cutLast(text, '#')
	schedd, job, found := cutLast(rest, '#')
	if strings.Contains(queued, ".") {
		job, queued = queued, job
	}
	cluster, proc, _ := strings.Cut(job, ".")
	number := func(s string) uint32 {
		n, err := strconv.ParseUint(s, 10, 32)
		found = found && err == nil
		return uint32(n)
	}
	id := GlobalJobID{schedd, number(cluster), number(proc), number(queued)}
	if !found {
		return GlobalJobID{}, false
	}
	return id, true
}

func cutLast(s string, sep byte) (before, after string, found bool) {
	i := strings.LastIndexByte(s, sep)
	return s[:max(i, 0)], s[i+1:], i >= 0
}

func (id GlobalJobID) String() string {
	return fmt.Sprintf("%s#%d.%d#%d", id.Schedd, id.Cluster, id.Proc, id.Queued)
}

// MarshalText implements encoding.TextMarshaler.
func (id GlobalJobID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *GlobalJobID) UnmarshalText(text []byte) error {
	var ok bool
	if *id, ok = ParseGlobalJobID(string(text)); !ok {
		return fmt.Errorf("%.80q is not a GlobalJobId", text)
	}
	return nil
}

// Number is the job's ID within its schedd, as in "12.0".
func (id GlobalJobID) Number() string { return fmt.Sprintf("%d.%d", id.Cluster, id.Proc) }
