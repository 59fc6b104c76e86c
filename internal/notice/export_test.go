package notice

import "context"

// Stepper returns a function that gives each channel one of the turns that Run would.
func (s *Service) Stepper() func(context.Context) {
	all := channels()
	return func(ctx context.Context) {
		for _, c := range all {
			s.attempt(ctx, c)
		}
	}
}
