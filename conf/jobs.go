package conf

// Jobs says how jobs get their group and limit, and what happens at the limit.
type Jobs struct{}

func defaultJobs() Jobs { return Jobs{} }

func (s *Jobs) check(*checker) {}
