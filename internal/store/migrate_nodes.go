package store

import "encoding/json"

// markNodesOlder has each node lent whole until the collector shows it to be upgraded. An older node would take a split for all of it.
func markNodesOlder(s *Store) error {
	type record = map[string]json.RawMessage
	nodes := Table[record]("nodes")
	return s.Update(func(tx *Tx) error {
		all, err := nodes.All(tx)
		if err != nil {
			return err
		}
		for name, known := range all {
			var node record
			if err := json.Unmarshal(known["node"], &node); err != nil {
				return err
			}
			node["older"] = json.RawMessage("true")
			if known["node"], err = json.Marshal(node); err != nil {
				return err
			}
			if err := nodes.Put(tx, name, known); err != nil {
				return err
			}
		}
		return nil
	})
}
