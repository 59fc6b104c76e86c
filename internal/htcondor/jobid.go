package htcondor

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// WholeCluster is the Proc of an ID that names every job of a cluster.
const WholeCluster = -1

// JobID names a job within its schedd.
type JobID struct{ Cluster, Proc int }

// ParseJobID reads "12.3", or "12" or "12." for a whole cluster.
func ParseJobID(text string) (JobID, error) {
	cluster, proc, _ := strings.Cut(strings.TrimSpace(text), ".")
	c, err := strconv.ParseUint(cluster, 10, 31)
	if err == nil && c > 0 {
		if proc == "" {
			return JobID{int(c), WholeCluster}, nil
		}
		if p, err := strconv.ParseUint(proc, 10, 31); err == nil {
			return JobID{int(c), int(p)}, nil
		}
	}
	return JobID{}, fmt.Errorf("%.40q is not a job ID such as 12.0, or 12 for a whole cluster", text)
}

func (id JobID) String() string {
	if id.Proc == WholeCluster {
		return strconv.Itoa(id.Cluster)
	}
	return strconv.Itoa(id.Cluster) + "." + strconv.Itoa(id.Proc)
}

// Compare orders jobs by their submission.
func (id JobID) Compare(other JobID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Proc, other.Proc))
}

func (id JobID) constraint() string {
	if id.Proc == WholeCluster {
		return fmt.Sprintf("ClusterId == %d", id.Cluster)
	}
	return fmt.Sprintf("ClusterId == %d && ProcId == %d", id.Cluster, id.Proc)
}
