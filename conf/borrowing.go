package conf

// Borrowing says how scarce shared capacity is divided.
type Borrowing struct{}

func defaultBorrowing() Borrowing { return Borrowing{} }

func (s *Borrowing) check(*checker) {}
