package store

// markWholeNodeRatios notes the groups whose ratios were agreed under format 1, when only whole nodes were lent.
func markWholeNodeRatios(s *Store) error {
	return s.Update(func(tx *Tx) error {
		for _, group := range Table[any]("terms").KeysAfter(tx, "") {
			if err := Table[bool]("ratios-of-whole-nodes").Put(tx, group, true); err != nil {
				return err
			}
		}
		return nil
	})
}
