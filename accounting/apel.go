package accounting

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/accounting/apel"
	"groupshare/accounting/ledger"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// APEL returns a month's message. Unless it is forced, it refuses one that would understate the work.
func (l *Ledger) APEL(q api.APELQuery) (message api.APELMessage, err error) {
	settings := &l.config().Accounting
	if settings.APELSite == "" {
		return message, api.Invalidf("cannot report to APEL: set accounting.apel_site to the site's name in GOCDB")
	}
	month, err := l.month(q.Month, time.UTC)
	if err != nil {
		return message, err
	}
	var sums apelSums
	if err := l.view(month, false, func(r *reader) error { sums = r.sumForAPEL(month.From); return nil }); err != nil {
		return message, err
	}
	gaps, err := l.gaps(api.GapQuery{From: month.From, Until: month.Until})
	if err != nil {
		return message, err
	}
	message.Month = month.From.Format(when.MonthLayout)
	faults := sums.faults(len(gaps))
	if len(faults) > 0 && !q.Force {
		return message, api.Conflictf("the message for %s would be incomplete: %s", message.Month, strings.Join(faults, "; "))
	}
	records := sums.records()
	message.Records, message.Text = len(records), apel.Message(settings, month.From, records)
	message.Notes = slices.Concat(faults, sums.notes())
	return message, nil
}

// month reads a month that has begun. The empty text stands for the last whole one.
func (l *Ledger) month(text string, zone *time.Location) (q api.LedgerQuery, err error) {
	if q.From = when.StartOfMonth(l.now(), -1, zone); text != "" {
		first, err := when.ParseMonth(text)
		if err != nil {
			return q, api.Invalidf("cannot report: %v", err)
		}
		q.From = when.StartOfDay(first.Year(), first.Month(), 1, zone)
	}
	if q.From.After(l.now()) || q.From.Unix() <= 0 {
		return q, api.Invalidf("cannot report on %s: choose a month after 1970 that has begun", text)
	}
	q.Until = when.StartOfMonth(q.From, 1, zone)
	return q, nil
}

// apelSums is the work of a month, as APEL counts it.
type apelSums struct {
	// byKind joins the groups that share a VO, since APEL would let one's record replace the other's.
	byKind map[apelKind]*ledger.Ended
	whole  ledger.Ended
	// leftOut is of the groups with no VO.
	leftOut     map[string]leftOut
	unknownDays int
}

type apelKind struct {
	vo           string
	nodes, cores uint32
}

type leftOut struct{ runs, coreSeconds int64 }

func (r *reader) sumForAPEL(month time.Time) apelSums {
	ended, unknownDays := r.EndedIn(month)
	s := apelSums{byKind: map[apelKind]*ledger.Ended{}, leftOut: map[string]leftOut{}, unknownDays: unknownDays}
	for shape, sum := range ended {
		name := r.groupName(shape.Group)
		group := r.config.Groups[name]
		if group == nil || group.VO == "" {
			s.leftOut[name] = leftOut{s.leftOut[name].runs + sum.Runs, s.leftOut[name].coreSeconds + sum.Wall*int64(shape.Cores)}
			continue
		}
		kind := apelKind{group.VO, shape.Nodes, shape.Cores}
		s.byKind[kind] = cmp.Or(s.byKind[kind], new(ledger.Ended))
		s.byKind[kind].Add(sum)
		s.whole.Add(sum)
	}
	return s
}

func (s *apelSums) records() (records []apel.Record) {
	normalised := func(scored int64) int64 { return (scored + int64(pool.ScoreUnit)/2) / int64(pool.ScoreUnit) }
	for kind, sum := range s.byKind {
		records = append(records, apel.Record{
			VO: kind.vo, NodeCount: int(kind.nodes), Processors: int(kind.cores), Jobs: sum.Runs, Wall: sum.Wall, CPU: sum.CPUTime,
			NormalisedWall: normalised(sum.ScoredWall), NormalisedCPU: normalised(sum.ScoredCPUTime), EarliestEnd: sum.First, LatestEnd: sum.Last,
		})
	}
	slices.SortFunc(records, func(a, b apel.Record) int {
		return cmp.Or(cmp.Compare(a.VO, b.VO), cmp.Compare(a.NodeCount, b.NodeCount), cmp.Compare(a.Processors, b.Processors))
	})
	return records
}

func (s *apelSums) faults(gaps int) (faults []string) {
	if s.whole.Unscored > 0 {
		faults = append(faults, fmt.Sprintf("there is no score for %s (see `groupshare rescore`)", prose.Count(int(s.whole.Unscored), "run")))
	}
	if gaps > 0 {
		faults = append(faults, fmt.Sprintf("the records have %s (see `groupshare report gaps`)", prose.Count(gaps, "gap")))
	}
	if s.unknownDays > 0 {
		faults = append(faults, fmt.Sprintf("an earlier release sealed %s, and kept neither runs nor scores", prose.Count(s.unknownDays, "day")))
	}
	return faults
}

func (s *apelSums) notes() (notes []string) {
	if s.whole.Unmeasured > 0 {
		notes = append(notes, fmt.Sprintf("CpuDuration leaves out %s whose CPU time is not known", prose.Count(int(s.whole.Unmeasured), "run")))
	}
	for _, group := range slices.Sorted(maps.Keys(s.leftOut)) {
		left := s.leftOut[group]
		notes = append(notes, fmt.Sprintf("the group %s has no vo, which leaves out %s with %.1f core-hours", group, prose.Count(int(left.runs), "run"), hours(left.coreSeconds)))
	}
	return notes
}

// queuedMonth is what is stored of a month that the schedule has met.
type queuedMonth struct {
	// Digest is that of the last message that was queued.
	Digest string `json:"digest,omitempty"`
	// Final says that the message was up to date a month after its own had ended.
	Final bool `json:"final,omitempty"`
}

// queuedMonths is keyed by the month, as in 2027-01.
var queuedMonths = store.Table[queuedMonth]("apel-months")

// queueForAPEL brings the outgoing folder up to date, on the schedule and at once under a new config. It begins
// with the month in which it was turned on, since the site's former accounting has sent those before.
func (s *Service) queueForAPEL() error {
	config := s.config()
	if config.Accounting.APELOutgoing == "" {
		s.apelFaults.Store(nil)
		return nil
	}
	now, err := s.agreedNow()
	if err != nil || config == s.apelConfig && now.Before(s.apelDue) {
		return err
	}
	known, err := store.Read(s.store, queuedMonths.All)
	if err != nil {
		return err
	}
	month, faults := when.StartOfMonth(now, 0, time.UTC), []api.Warning(nil)
	for name := range known {
		if first, err := when.ParseMonth(name); err == nil {
			month = when.Earlier(month, first)
		}
	}
	for ; !month.After(now); month = month.AddDate(0, 1, 0) {
		if state := known[month.Format(when.MonthLayout)]; !state.Final {
			if err := s.queueMonth(month, state, now); err != nil {
				faults = append(faults, api.Warnf("accounting", "APEL has not been given %s: %v", month.Format("January 2006"), err))
			}
		}
	}
	s.apelFaults.Store(&faults)
	s.apelConfig, s.apelDue = config, config.Next(config.Accounting.APELSchedule, now)
	return nil
}

func (s *Service) queueMonth(month time.Time, state queuedMonth, now time.Time) error {
	settings, name := &s.config().Accounting, month.Format(when.MonthLayout)
	// A month that is refused must be known, so that it is tried again once it is past.
	if err := s.store.Update(func(tx *store.Tx) error { return queuedMonths.Put(tx, name, state) }); err != nil {
		return err
	}
	message, err := s.APEL(api.APELQuery{Month: name, Force: settings.APELForce})
	if err != nil {
		return err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(message.Text)))
	if message.Records > 0 && digest != state.Digest {
		if err := apel.Queue(settings.APELOutgoing, message.Text, now); err != nil {
			return err
		}
		s.Log.Info("queued a message for APEL", "month", name, "records", message.Records, "notes", strings.Join(message.Notes, "; "))
	}
	return s.store.Update(func(tx *store.Tx) error {
		return queuedMonths.Put(tx, name, queuedMonth{digest, !now.Before(month.AddDate(0, 2, 0))})
	})
}
