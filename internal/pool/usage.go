package pool

// NoGroup stands for the jobs that belong to no group, where usage is listed by group. No group can have this name.
const NoGroup = "(none)"

// Usage is one group's demand, and its cores by mode and by use, at one moment.
type Usage struct {
	// Owned = Reserved + Shared + Unavailable.
	Owned       int `json:"owned_cores"`
	Reserved    int `json:"reserved_cores"`
	Shared      int `json:"shared_cores"`
	Unavailable int `json:"unavailable_cores"` // draining, out or otherwise unhealthy
	// Guaranteed, Recalled and Returned are parts of Reserved.
	Guaranteed int `json:"guaranteed_cores"`
	Recalled   int `json:"recalled_cores"`
	Returned   int `json:"returned_cores"`

	// The use of the group's own nodes. Idle cores are counted on healthy nodes only.
	OwnUse       int `json:"own_use_cores"`
	Lent         int `json:"lent_cores"`
	NoGroupUse   int `json:"no_group_use_cores"`
	IdleReserved int `json:"idle_reserved_cores"`
	IdleShared   int `json:"idle_shared_cores"`

	// Borrowed is what the group's jobs use of other groups' nodes; Running, of all nodes.
	Borrowed int `json:"borrowed_cores"`
	Running  int `json:"running_cores"`
	// Waiting counts only jobs that some node of the pool could run.
	Waiting     int `json:"waiting_cores"`
	WaitingJobs int `json:"waiting_jobs"`
	// WaitingToBorrow is the part of Waiting that has a limit, and so could run as a guest.
	WaitingToBorrow int `json:"waiting_to_borrow_cores"`
	// UnrunnableJobs are the other idle jobs.
	UnrunnableJobs int `json:"unrunnable_jobs"`
}

// ClassUsage holds usage by class of nodes, and then by group. It has the figures of the group's nodes of the class,
// with Waiting for its jobs that those could run, and WaitingToBorrow for those that others' nodes of the class could.
type ClassUsage map[string]map[string]Usage

// Busy counts the cores in use on the group's nodes.
func (u Usage) Busy() int { return u.OwnUse + u.Lent + u.NoGroupUse }

// Idle counts the cores of its healthy nodes that run nothing.
func (u Usage) Idle() int { return u.IdleReserved + u.IdleShared }

// Out counts the cores of its other nodes that run nothing.
func (u Usage) Out() int { return max(0, u.Owned-u.Busy()-u.Idle()) }
