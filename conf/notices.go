package conf

// Notices says how people are told.
type Notices struct{}

func defaultNotices() Notices { return Notices{} }

func (s *Notices) check(*checker) {}
