package conf

// Recall tunes how nodes are taken back and lent again.
type Recall struct{}

func defaultRecall() Recall { return Recall{} }

func (s *Recall) check(*checker) {}
