package accounting

import (
	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// WireRun returns a run as it travels to the server.
func WireRun(r history.Run) api.Run {
	return api.Run{
		Job: r.Job, User: r.User, Group: r.Group, Tier: r.Tier, Node: r.Node, Owner: r.Owner, NodeSize: r.NodeSize,
		Submit: r.Submit, Start: r.Start, End: r.End, Size: r.Size, Limit: r.Limit, Again: r.Again,
		Hosts:   api.List(r.Hosts, func(h history.Host) api.RunHost { return api.RunHost(h) }),
		Outcome: string(r.Outcome), Code: r.Code, Source: string(r.Source), NeverRan: r.NeverRan, Before: r.Before, Previous: r.Previous,
		Score: r.Score.PerCore(), CPUSeconds: r.CPUTime, Checkpoint: r.Checkpoint, Preemptible: r.Preemptible,
	}
}

// runOf undoes WireRun.
func runOf(r api.Run) history.Run {
	return history.Run{
		Job: r.Job, User: r.User, Group: r.Group, Tier: r.Tier, Node: r.Node, Owner: r.Owner, NodeSize: r.NodeSize,
		Submit: r.Submit, Start: r.Start, End: r.End, Size: r.Size, Limit: r.Limit, Again: r.Again,
		Hosts:   api.List(r.Hosts, func(h api.RunHost) history.Host { return history.Host(h) }),
		Outcome: history.Outcome(r.Outcome), Code: r.Code, Source: history.Source(r.Source), NeverRan: r.NeverRan, Before: r.Before, Previous: r.Previous,
		Score: pool.ScoreOf(r.Score), CPUTime: r.CPUSeconds, Checkpoint: r.Checkpoint, Preemptible: r.Preemptible,
	}
}
