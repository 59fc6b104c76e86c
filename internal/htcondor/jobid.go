package htcondor

import (
	"cmp"
	"strconv"
)

// JobID names a job within its schedd.
type JobID struct{ Cluster, Proc int }

func (id JobID) String() string { return strconv.Itoa(id.Cluster) + "." + strconv.Itoa(id.Proc) }

// Compare orders jobs by their submission.
func (id JobID) Compare(other JobID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Proc, other.Proc))
}
