package web

import (
	"slices"

	"groupshare/internal/api"
)

// window is one order for planned maintenance, with all its nodes.
type window struct {
	api.Cordon
	Nodes []string
	// Jobs run now and may outlast its start.
	Jobs int
}

// Maintenance returns the maintenance that is planned, earliest first.
func (v *visit) Maintenance() ([]window, error) {
	cordons, err := api.ListCordons.Call(v.ctx, v.conn, api.CordonQuery{State: api.CordonPlanned})
	var windows []window
	for _, c := range cordons {
		i := slices.IndexFunc(windows, func(w window) bool {
			return w.Order == c.Order && w.Action == c.Action && w.Expires.Equal(c.Expires)
		})
		if i < 0 {
			i, windows = len(windows), append(windows, window{Cordon: c})
		}
		windows[i].Nodes = append(windows[i].Nodes, c.Node)
		if c.Emptying != nil {
			windows[i].Jobs += c.Emptying.Jobs
		}
	}
	slices.SortStableFunc(windows, func(a, b window) int { return a.Starts.Compare(b.Starts) })
	return windows, err
}
