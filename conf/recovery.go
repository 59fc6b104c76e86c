package conf

// Recovery says when nodes leave the pool and come back.
type Recovery struct{}

func defaultRecovery() Recovery { return Recovery{} }

func (s *Recovery) check(*checker) {}
