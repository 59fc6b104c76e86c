package store

import "encoding/json"

// placeNodes puts each node where its role in format 1, which lent whole nodes, has it in its group's row.
// So the upgrade moves no guarantee, and lends no recalled node.
func placeNodes(s *Store) error {
	const everyCore = 1 << 16
	places := map[string]int{"minimum-share": 1000, "lent": 2000, "kept": 3000, "guaranteed": 4000}
	type node struct {
		Name       string `json:"name"`
		Owner      string `json:"owner,omitempty"`
		SpareSince int64  `json:"spare_since,omitempty"`
		Turn       string `json:"turn,omitempty"`

		Standing string `json:"standing,omitempty"`
		Brief    bool   `json:"brief,omitempty"`
		Held     bool   `json:"held,omitempty"`

		Place    int `json:"place,omitempty"`
		Recalled int `json:"recalled,omitempty"`
	}
	type state struct {
		At      int64           `json:"at,omitempty"`
		Nodes   []node          `json:"nodes,omitempty"`
		Groups  json.RawMessage `json:"groups,omitempty"`
		Rooms   json.RawMessage `json:"rooms,omitempty"`
		Returns json.RawMessage `json:"returns,omitempty"`
	}
	stored := Table[state]("plan").At("state")
	return s.Update(func(tx *Tx) error {
		last, err := stored.Get(tx)
		if err != nil || last.At == 0 {
			return err
		}
		for i := range last.Nodes {
			n := &last.Nodes[i]
			if n.Place = places[n.Standing]; n.Brief {
				n.Place = 2250
			}
			if n.Held {
				n.Recalled = everyCore
			}
			n.Standing, n.Brief, n.Held = "", false, false
		}
		return stored.Put(tx, last)
	})
}
