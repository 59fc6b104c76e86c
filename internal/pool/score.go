package pool

import "math"

// Score is the speed of one core, in thousandths of HEPscore23, so that sums of it are exact. Zero means none.
type Score int32

const (
	// ScoreUnit is one HEPscore23.
	ScoreUnit Score = 1000
	// HighestScore is far above any core of today, and below most whole nodes.
	HighestScore = 200 * ScoreUnit
)

// ScoreOf converts HEPscore23 for each core. A value that no core can have gives none.
func ScoreOf(perCore float64) Score {
	if !(perCore > 0 && perCore <= HighestScore.PerCore()) {
		return 0
	}
	return Score(math.Round(perCore * float64(ScoreUnit)))
}

// PerCore returns the score in HEPscore23.
func (s Score) PerCore() float64 { return float64(s) / float64(ScoreUnit) }
