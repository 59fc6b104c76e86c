package conf

// Tuning says when the controller proposes another ratio.
type Tuning struct{}

func defaultTuning() Tuning { return Tuning{} }

func (s *Tuning) check(*checker) {}
