package conf

// Toolkit holds the settings of the users' commands.
type Toolkit struct{}

func defaultToolkit() Toolkit { return Toolkit{} }

func (s *Toolkit) check(*checker) {}
