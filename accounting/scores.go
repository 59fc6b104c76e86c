package accounting

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// presentScore needs l.writing.
func (l *Ledger) presentScore(config *conf.Config, node string) pool.Score {
	if state := l.running.nodes[node]; state != nil {
		return config.ScoreOf(node, state.score)
	}
	return config.ScoreOf(node, 0)
}

// Scores lists the nodes of the last snapshot, by name.
func (l *Ledger) Scores() []api.NodeScore {
	l.writing.Lock()
	defer l.writing.Unlock()
	config, scores := l.config(), []api.NodeScore{}
	for name, node := range l.running.nodes {
		if node.alive == l.running.asOf && node.size.CPUs > 0 {
			row := api.NodeScore{Node: name, Owner: config.OwnerOf(name), Cores: node.size.CPUs}
			if score := config.ScoreOf(name, node.score); score > 0 {
				row.PerCore = new(score.PerCore())
			}
			scores = append(scores, row)
		}
	}
	slices.SortFunc(scores, func(a, b api.NodeScore) int { return cmp.Compare(a.Node, b.Node) })
	return scores
}

// Rescore gives scores to the runs that touch a period. After an error some may have theirs: ask again.
func (l *Ledger) Rescore(ctx context.Context, who string, in api.RescoreRequest) (done api.Rescored, err error) {
	in.Until = cmp.Or(in.Until, when.Midnight(l.now(), 1, l.config().Location()))
	nodes, err := hostlist.Compile(in.Nodes)
	switch {
	case err != nil:
		return done, api.Invalidf("cannot give scores: %v", err)
	case in.From.IsZero() || in.From.Unix() >= in.Until.Unix():
		return done, api.Invalidf("cannot give scores: the period needs a beginning that is before its end")
	case in.PerCore != 0 && pool.ScoreOf(in.PerCore) == 0:
		return done, api.Invalidf("cannot give a score of %v: that of one core is above 0 and at most %v", in.PerCore, pool.HighestScore.PerCore())
	}
	for next := []byte{}; next != nil && err == nil; l.store.GiveWay() {
		if err = ctx.Err(); err == nil {
			next, err = l.rescoreSome(&in, nodes, next, &done)
		}
	}
	if err == nil && len(in.Nodes) == 0 && in.PerCore == 0 {
		err = l.rescoreCapacity(in.From, in.Until, in.Replace)
	}
	if err != nil && done.Runs == 0 {
		return done, err
	}
	// What was done before an error is on record too.
	audited := l.store.Audit(store.Event{Time: l.now(), Who: who, Action: "ledger-rescore", Detail: l.describeRescore(&in, done), Why: in.Why})
	return done, cmp.Or(err, audited)
}

// rescoreSome does as much as one transaction takes.
func (l *Ledger) rescoreSome(in *api.RescoreRequest, nodes *hostlist.Matcher, after []byte, done *api.Rescored) (next []byte, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	sum, config := *done, l.config()
	err = l.update(func(_ *store.Tx, book *ledger.Book) error {
		given := map[ledger.Name]pool.Score{}
		score := func(part ledger.Part) pool.Score {
			if _, known := given[part.Node]; !known {
				if node := book.Text(part.Node); len(in.Nodes) == 0 || nodes.Match(node) {
					given[part.Node] = cmp.Or(pool.ScoreOf(in.PerCore), l.presentScore(config, node))
				}
			}
			if in.Replace {
				return cmp.Or(given[part.Node], part.Score)
			}
			return cmp.Or(part.Score, given[part.Node])
		}
		period := book.Fit(ledger.Period{From: in.From.Unix(), Until: in.Until.Unix()})
		var changed, unscored int
		changed, unscored, next = book.Rescore(period, after, runsAtOnce, score)
		sum = api.Rescored{Runs: sum.Runs + changed, Unscored: sum.Unscored + unscored, SealedDays: book.SealedDays(period)}
		return nil
	})
	if err == nil {
		*done = sum
	}
	return next, err
}

func (l *Ledger) describeRescore(in *api.RescoreRequest, done api.Rescored) string {
	zone, score, nodes := l.config().Location(), "their nodes' present scores", ""
	if in.PerCore > 0 {
		score = fmt.Sprintf("a score of %v", in.PerCore)
	}
	if in.Replace {
		score += ", in place of any that they had"
	}
	if len(in.Nodes) > 0 {
		nodes = fmt.Sprintf(" on %.500s", strings.Join(in.Nodes, ","))
	}
	return fmt.Sprintf("gave %s%s from %s until %s %s", prose.Count(done.Runs, "run"), nodes, in.From.In(zone).Format(time.DateTime), in.Until.In(zone).Format(time.DateTime), score)
}
