package conf

// Accounting holds the settings of the ledger.
type Accounting struct{}

func defaultAccounting() Accounting { return Accounting{} }

func (s *Accounting) check(*checker) {}
