package conf

// HTCondor says how the generated HTCondor config fits the site's own.
type HTCondor struct{}

func defaultHTCondor() HTCondor { return HTCondor{} }

func (s *HTCondor) check(*checker) {}
