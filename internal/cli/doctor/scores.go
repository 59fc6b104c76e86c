package doctor

func (e *exam) scores() {
	var unscored []string
	for _, node := range e.Scores {
		if node.PerCore == nil && e.Config.UsesScores() {
			unscored = append(unscored, node.Node)
		}
	}
	remedy := "Name them in [[scores]]"
	if attribute := e.Config.Accounting.ScoreAttribute; attribute != "" {
		remedy += ", or let them advertise the score of one core as " + attribute
	}
	e.findOn(unscored, Warning, remedy+". Then give it to their past runs with `groupshare rescore`.",
		"these nodes have no score, so their work is missing from figures in HEPscore23")
}
